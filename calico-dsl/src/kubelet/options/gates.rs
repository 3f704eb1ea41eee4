//! The feature gates that can be switched. `docs/maintainers/sources.md` says how each release's are known.

use std::ops::RangeInclusive;

/// The releases whose gates are listed.
pub(super) const KNOWN: RangeInclusive<u16> = 22..=37;

/// Names, by the releases that list them. `--help` lists a gate while it is alpha or beta.
pub(super) const GATES: &[(RangeInclusive<u16>, &str)] = &[
    (
        22..=22,
        "CSIVolumeFSGroupPolicy ConfigurableFSGroupPolicy GenericEphemeralVolume IPv6DualStack \
        IngressClassNamespacedParams TTLAfterFinished",
    ),
    (
        22..=23,
        "CSIMigrationAzureDisk CSIMigrationOpenStack CSIStorageCapacity CSRDuration ControllerManagerLeaderMigration \
        DefaultPodTopologySpread EfficientWatchResumption ExpandCSIVolumes ExpandInUsePersistentVolumes \
        ExpandPersistentVolumes IndexedJob NonPreemptingPriority PodAffinityNamespaceSelector PodOverhead \
        PreferNominatedNode RemoveSelfLink ServiceLBNodePortControl ServiceLoadBalancerClass SuspendJob",
    ),
    (
        22..=24,
        "CSIInlineVolume CSIMigration CSIMigrationAWS CSIMigrationGCE DaemonSetUpdateSurge \
        DisableAcceleratorUsageMetrics EphemeralContainers LocalStorageCapacityIsolation NetworkPolicyEndPort \
        PodSecurity StatefulSetMinReadySeconds",
    ),
    (
        22..=25,
        "CPUManager CSIMigrationAzureFile CSIMigrationvSphere DelegateFSGroupToCSIDriver DevicePlugins \
        EndpointSliceTerminatingCondition JobTrackingWithFinalizers KubeletCredentialProviders \
        MixedProtocolLBService ServiceInternalTrafficPolicy WindowsHostProcessContainers",
    ),
    (22..=26, "DownwardAPIHugePages SeccompDefault TopologyManager"),
    (
        22..=27,
        "ExpandedDNSConfig ExperimentalHostUserNamespaceDefaulting KubeletPodResources \
        KubeletPodResourcesGetAllocatable ProbeTerminationGracePeriod ProxyTerminatingEndpoints",
    ),
    (22..=28, "APIListChunking APIPriorityAndFairness ReadWriteOncePod RemainingItemCount"),
    (22..=29, "HPAContainerMetrics"),
    (
        22..=30,
        "AppArmor DisableCloudProviders InTreePluginAWSUnregister InTreePluginAzureDiskUnregister \
        InTreePluginAzureFileUnregister InTreePluginGCEUnregister InTreePluginOpenStackUnregister \
        InTreePluginvSphereUnregister LogarithmicScaleDown",
    ),
    (22..=31, "MemoryManager SizeMemoryBackedVolumes"),
    (22..=32, "AnyVolumeDataSource CPUManagerPolicyOptions TopologyAwareHints VolumeCapacityPriority"),
    (22..=33, "APIServerTracing NodeSwap WinDSR WinOverlay"),
    (22..=35, "CustomCPUCFSQuotaPeriod ProcMountType"),
    (
        22..=37,
        "APIResponseCompression APIServerIdentity AllAlpha AllBeta CSIVolumeHealth GracefulNodeShutdown \
        HPAScaleToZero KubeletInUserNamespace LocalStorageCapacityIsolationFSQuotaMonitoring MemoryQoS \
        PodDeletionCost QOSReserved RotateKubeletServerCertificate StorageVersionAPI StorageVersionHash",
    ),
    (23..=23, "csiMigrationRBD"),
    (23..=24, "IdentifyPodOS"),
    (23..=26, "GRPCContainerProbe JobMutableNodeSchedulingDirectives OpenAPIV3 ServerSideFieldValidation"),
    (23..=27, "InTreePluginRBDUnregister"),
    (23..=28, "CustomResourceValidationExpressions JobReadyPods"),
    (23..=30, "DisableKubeletCloudCredentialProviders"),
    (23..=31, "StatefulSetAutoDeletePVC"),
    (23..=32, "CSIMigrationPortworx HonorPVReclaimPolicy"),
    (23..=33, "RecoverVolumeExpansionFailure"),
    (23..=35, "InTreePluginPortworxUnregister"),
    (
        23..=37,
        "CPUManagerPolicyAlphaOptions CPUManagerPolicyBetaOptions GracefulNodeShutdownBasedOnPodPriority OpenAPIEnums \
        PodAndContainerStatsFromCRI",
    ),
    (24..=25, "LegacyServiceAccountTokenNoAutoGeneration ServiceIPStaticSubrange"),
    (24..=26, "CronJobTimeZone"),
    (24..=27, "CSIMigrationRBD NetworkPolicyStatus NodeOutOfServiceVolumeDetach"),
    (24..=29, "MinDomainsInPodTopologySpread"),
    (24..=37, "ContextualLogging MaxUnavailableStatefulSet"),
    (
        25..=27,
        "IPTablesOwnershipCleanup PodHasNetworkCondition RetroactiveDefaultStorageClass \
        UserNamespacesStatelessPodsSupport",
    ),
    (25..=28, "CSINodeExpandSecret KMSv2 MultiCIDRRangeAllocator"),
    (25..=30, "JobPodFailurePolicy PodDisruptionConditions"),
    (25..=32, "NodeInclusionPolicyInPodTopologySpread"),
    (25..=33, "KubeletTracing"),
    (25..=35, "SELinuxMountReadWriteOncePod"),
    (25..=37, "ContainerCheckpoint LoggingAlphaOptions LoggingBetaOptions MatchLabelKeysInPodTopologySpread"),
    (26..=27, "APISelfSubjectReview LegacyServiceAccountTokenTracking MinimizeIPTablesRestore"),
    (26..=29, "AggregatedDiscoveryEndpoint PodSchedulingReadiness ValidatingAdmissionPolicy"),
    (26..=30, "PDBUnhealthyPodEvictionPolicy StatefulSetStartOrdinal"),
    (26..=31, "ComponentSLIs TopologyManagerPolicyOptions"),
    (26..=32, "WindowsHostNetwork"),
    (26..=33, "DynamicResourceAllocation"),
    (
        26..=37,
        "CrossNamespaceVolumeDataSource EventedPLEG TopologyManagerPolicyAlphaOptions \
        TopologyManagerPolicyBetaOptions UnauthenticatedHTTP2DOSMitigation",
    ),
    (27..=28, "ServiceNodePortStaticSubrange"),
    (
        27..=29,
        "AdmissionWebhookMatchConditions CloudDualStackNodeIPs NewVolumeManagerReconstruction SecurityContextDeny \
        StableLoadBalancerNodeSet",
    ),
    (27..=30, "ElasticIndexedJob"),
    (27..=32, "MultiCIDRServiceAllocator WatchFromStorageWithoutResourceVersion"),
    (27..=34, "InPlacePodVerticalScaling"),
    (27..=35, "KubeletPodResourcesDynamicResources KubeletPodResourcesGet NodeLogQuery"),
    (27..=36, "ClusterTrustBundle"),
    (27..=37, "CloudControllerManagerWebhook WatchList"),
    (28..=28, "KMSv2KDF SkipReadOnlyValidationGCE"),
    (28..=29, "LegacyServiceAccountTokenCleanUp PodHostIPs"),
    (28..=30, "DevicePluginCDIDevices KubeProxyDrainingTerminatingNodes PersistentVolumeLastPhaseTransitionTime"),
    (28..=31, "CronJobsScheduledAnnotation PodIndexLabel"),
    (28..=32, "CRDValidationRatcheting JobBackoffLimitPerIndex SeparateCacheWatchRPC SidecarContainers"),
    (28..=33, "ConsistentListFromCache JobPodReplacementPolicy KubeletCgroupDriverFromCRI SchedulerQueueingHints"),
    (28..=35, "UserNamespacesSupport"),
    (28..=36, "PodReadyToStartContainersCondition"),
    (28..=37, "UnknownVersionInteroperabilityProxy"),
    (29..=29, "ZeroLimitedNominalConcurrencyShares"),
    (29..=30, "DisableNodeKubeProxyVersion"),
    (
        29..=31,
        "LoadBalancerIPMode ServiceAccountTokenJTI ServiceAccountTokenNodeBindingValidation \
        ServiceAccountTokenPodNodeInfo StructuredAuthorizationConfiguration",
    ),
    (29..=32, "MatchLabelKeysInPodAffinity NFTablesProxyMode ServiceAccountTokenNodeBinding"),
    (
        29..=33,
        "PodLifecycleSleepAction SeparateTaintEvictionController StructuredAuthenticationConfiguration \
        VolumeAttributesClass",
    ),
    (29..=34, "ImageMaximumGCAge UserNamespacesPodSecurityStandards"),
    (29..=36, "ClusterTrustBundleProjection"),
    (29..=37, "KubeletSeparateDiskGC RuntimeClassInImageCriApi TranslateStreamCloseWebsocketRequests"),
    (30..=30, "AppArmorFields"),
    (
        30..=31,
        "CustomResourceFieldSelectors RetryGenerateName StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks",
    ),
    (30..=32, "JobSuccessPolicy RecursiveReadOnlyMounts ServiceTrafficDistribution StorageNamespaceIndex"),
    (30..=33, "RelaxedEnvironmentVariableValidation"),
    (30..=34, "InformerResourceVersion JobManagedBy"),
    (30..=35, "MutatingAdmissionPolicy"),
    (30..=36, "SELinuxMount StorageVersionMigrator"),
    (30..=37, "APIServingWithRoutine PortForwardWebsockets WatchListClient"),
    (31..=31, "DRAControlPlaneController"),
    (
        31..=33,
        "AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors AuthorizeWithSelectors \
        DisableAllocatorDualWrite ResilientWatchCacheInitialization",
    ),
    (31..=34, "SupplementalGroupsPolicy"),
    (31..=35, "ImageVolume"),
    (31..=36, "WatchCacheInitializationPostStartHook"),
    (
        31..=37,
        "ConcurrentWatchObjectDecode CoordinatedLeaderElection ReloadKubeletServerCertificateFile \
        ResourceHealthStatus",
    ),
    (32..=32, "BtreeWatchCache InPlacePodVerticalScalingAllocatedStatus"),
    (32..=33, "OrderedNamespaceDeletion PodLifecycleSleepActionAllowZero RelaxedDNSSearchValidation"),
    (32..=34, "SystemdWatchdog"),
    (32..=35, "DRAAdminAccess ExternalServiceAccountTokenSigner KubeletFineGrainedAuthz SELinuxChangePolicy"),
    (32..=36, "DRAResourceClaimDeviceStatus"),
    (
        32..=37,
        "AllowUnsafeMalformedObjectDeletion CBORServingAndStorage ClientsAllowCBOR ClientsPreferCBOR ComponentFlagz \
        ComponentStatusz InPlacePodVerticalScalingExclusiveCPUs KubeletCrashLoopBackOffMax PodLevelResources \
        PodLogsQuerySplitStreams RemoteRequestHeaderUID SchedulerAsyncPreemption \
        ServiceAccountNodeAudienceRestriction WindowsCPUAndMemoryAffinity WindowsGracefulNodeShutdown",
    ),
    (33..=33, "StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf"),
    (33..=34, "PodObservedGenerationTracking PreferSameTrafficDistribution"),
    (
        33..=35,
        "DRAPrioritizedList DeclarativeValidation DeclarativeValidationTakeover DisableCPUQuotaWithExclusiveCPUs \
        InOrderInformers KubeletPSI MutableCSINodeAllocatableCount",
    ),
    (33..=36, "DRADeviceTaints HPAConfigurableTolerance"),
    (
        33..=37,
        "AllowParsingUserUIDFromCertAuth ContainerStopSignals DRAPartitionableDevices \
        DeploymentReplicaSetTerminatingReplicas KubeletEnsureSecretPulledImages \
        KubeletServiceAccountTokenForCredentialProviders ListFromCacheSnapshot PodTopologyLabelsAdmission \
        ReduceDefaultCrashLoopBackOffDecay SchedulerPopFromBackoffQ StorageCapacityScoring StrictIPCIDRValidation",
    ),
    (
        34..=36,
        "DRAExtendedResource HostnameOverride PodCertificateRequest PreventStaticPodAPIReferences \
        RelaxedServiceNameValidation",
    ),
    (
        34..=37,
        "ClearingNominatedNodeNameAfterBinding ContainerRestartRules DRAConsumableCapacity DRADeviceBindingConditions \
        DRASchedulerFilterTimeout DetectCacheInconsistency EnvFiles InPlacePodVerticalScalingExclusiveMemory \
        MatchLabelKeysInPodTopologySpreadSelectorMerge NominatedNodeNameForExpectation SchedulerAsyncAPICalls \
        SizeBasedListCostEstimate StatefulSetSemanticRevisionComparison \
        StructuredAuthenticationConfigurationEgressSelector TokenRequestServiceAccountUIDValidation",
    ),
    (35..=35, "CSIServiceAccountTokenSecrets"),
    (35..=36, "DRADeviceTaintRules GangScheduling NodeDeclaredFeatures"),
    (
        35..=37,
        "AuthorizePodWebsocketUpgradeCreatePermission CRDObservedGenerationTracking \
        CloudControllerManagerWatchBasedRoutesReconciliation ConstrainedImpersonation GenericWorkload \
        InOrderInformersBatchProcess InPlacePodLevelResourcesVerticalScaling MutablePVNodeAffinity \
        MutablePodResourcesForSuspendedJobs MutableSchedulingDirectivesForSuspendedJobs OpportunisticBatching \
        RestartAllContainersOnContainerExits StructuredAuthenticationConfigurationJWKSMetrics \
        TaintTolerationComparisonOperators UserNamespacesHostNetworkSupport VolumeLimitScaling",
    ),
    (36..=36, "InPlacePodVerticalScalingInitContainers PLEGOnDemandRelist WorkloadAwarePreemption"),
    (
        36..=37,
        "AtomicFIFO CRIListStreaming ClientsAllowCARotation ClientsAllowTLSCacheGC DRAListTypeAttributes \
        DRANodeAllocatableResources DRAResourceClaimGranularStatusAuthorization DRAResourcePoolStatus \
        DRAWorkloadResourceClaims DeclarativeValidationBeta ExtendWebSocketsToKubelet ImageVolumeWithDigest \
        ManifestBasedAdmissionControlConfig NativeHistograms PersistentVolumeClaimUnusedSinceTime \
        PodLevelResourceManagers PodsAPI ReloadKubeletClientCAFile ResourceHealthStatusMessage ShardedListAndWatch \
        StaleControllerConsistencyDaemonSet StaleControllerConsistencyJob StaleControllerConsistencyReplicaSet \
        StaleControllerConsistencyStatefulSet TopologyAwareWorkloadScheduling UnlockWhileProcessingFIFO \
        WorkloadWithJob",
    ),
    (
        37..=37,
        "APIServerWebhookAuthenticationToken AtomicWriteVolumeUserFields CompositePodGroup \
        ConsistentListFromCacheSkipTimeoutFallback ControllerManagerReleaseLeaderElectionLockOnExit \
        DRADerivedAttributes DRADeviceCompatibilityGroups DRAFractionalCapacityRange DRAOptionalNodeOperations \
        DRAPartitionableDevicesType DefaultPodSysctls EmptyDirVolumeMode EtcdRangeStream EvictionRequestAPI \
        ExcludeAdmissionWebhookVirtualResources GRPCContainerProbeTLS H2CContainerProbe HPAGeneration \
        HPAOptimizedSelectorStore HugepageAwareEviction InPlacePodVerticalScalingMemoryBackedVolumes \
        InPlacePodVerticalScalingSchedulerPreemption InterPodAffinityHostnameFastPath \
        KubeProxyNFTablesLocalhostNodePorts KubeletAllocatedPodsEndpoint NFTablesNetlink \
        NodeControllerLeaseCircuitBreaker NodeLifecycleConditions PodGroupPreemptionPolicy \
        PodLevelResourcesFixDefaulting PodLevelResourcesFixKubeletQOSClass SchedulerPreQueueingHints \
        StaleControllerConsistencyHPA StatefulSetRecreateStrategy VolumeBindMountOptions WatchListCompression \
        WebhookRoundTripLoadBalancing",
    ),
];
