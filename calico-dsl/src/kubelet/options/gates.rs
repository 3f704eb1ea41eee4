//! The feature gates that can be switched, from the `--help` of real kubelets.

use std::ops::RangeInclusive;

/// The releases whose gates are listed.
pub(super) const KNOWN: RangeInclusive<u16> = 29..=34;

/// Names, by the releases that list them. A gate leaves the list when it is locked or removed.
pub(super) const GATES: &[(RangeInclusive<u16>, &str)] = &[
    (
        29..=29,
        "AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint CloudDualStackNodeIPs HPAContainerMetrics \
        LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction PodHostIPs \
        PodSchedulingReadiness SecurityContextDeny StableLoadBalancerNodeSet ValidatingAdmissionPolicy \
        ZeroLimitedNominalConcurrencyShares",
    ),
    (
        29..=30,
        "AppArmor DevicePluginCDIDevices DisableCloudProviders DisableKubeletCloudCredentialProviders \
        DisableNodeKubeProxyVersion ElasticIndexedJob InTreePluginAWSUnregister InTreePluginAzureDiskUnregister \
        InTreePluginAzureFileUnregister InTreePluginGCEUnregister InTreePluginOpenStackUnregister \
        InTreePluginvSphereUnregister JobPodFailurePolicy KubeProxyDrainingTerminatingNodes LogarithmicScaleDown \
        PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime PodDisruptionConditions \
        StatefulSetStartOrdinal",
    ),
    (
        29..=31,
        "ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode MemoryManager PodIndexLabel \
        ServiceAccountTokenJTI ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo \
        SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StructuredAuthorizationConfiguration \
        TopologyManagerPolicyOptions",
    ),
    (
        29..=32,
        "AnyVolumeDataSource CPUManagerPolicyOptions CRDValidationRatcheting CSIMigrationPortworx \
        HonorPVReclaimPolicy JobBackoffLimitPerIndex MatchLabelKeysInPodAffinity MultiCIDRServiceAllocator \
        NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread SeparateCacheWatchRPC \
        ServiceAccountTokenNodeBinding SidecarContainers TopologyAwareHints VolumeCapacityPriority \
        WatchFromStorageWithoutResourceVersion WindowsHostNetwork",
    ),
    (
        29..=33,
        "APIServerTracing ConsistentListFromCache DynamicResourceAllocation JobPodReplacementPolicy \
        KubeletCgroupDriverFromCRI KubeletTracing NodeSwap PodLifecycleSleepAction RecoverVolumeExpansionFailure \
        SchedulerQueueingHints SeparateTaintEvictionController StructuredAuthenticationConfiguration \
        VolumeAttributesClass WinDSR WinOverlay",
    ),
    (
        29..=34,
        "APIResponseCompression APIServerIdentity AllAlpha AllBeta CPUManagerPolicyAlphaOptions \
        CPUManagerPolicyBetaOptions CSIVolumeHealth CloudControllerManagerWebhook ClusterTrustBundle \
        ClusterTrustBundleProjection ContainerCheckpoint ContextualLogging CrossNamespaceVolumeDataSource \
        CustomCPUCFSQuotaPeriod EventedPLEG GracefulNodeShutdown GracefulNodeShutdownBasedOnPodPriority \
        HPAScaleToZero ImageMaximumGCAge InPlacePodVerticalScaling InTreePluginPortworxUnregister \
        KubeletInUserNamespace KubeletPodResourcesDynamicResources KubeletPodResourcesGet KubeletSeparateDiskGC \
        LocalStorageCapacityIsolationFSQuotaMonitoring LoggingAlphaOptions LoggingBetaOptions \
        MatchLabelKeysInPodTopologySpread MaxUnavailableStatefulSet MemoryQoS NodeLogQuery OpenAPIEnums \
        PodAndContainerStatsFromCRI PodDeletionCost PodReadyToStartContainersCondition ProcMountType QOSReserved \
        RotateKubeletServerCertificate RuntimeClassInImageCriApi SELinuxMountReadWriteOncePod StorageVersionAPI \
        StorageVersionHash TopologyManagerPolicyAlphaOptions TopologyManagerPolicyBetaOptions \
        TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation \
        UnknownVersionInteroperabilityProxy UserNamespacesPodSecurityStandards UserNamespacesSupport WatchList",
    ),
    (30..=30, "AppArmorFields"),
    (
        30..=31,
        "CustomResourceFieldSelectors RetryGenerateName StrictCostEnforcementForVAP \
        StrictCostEnforcementForWebhooks",
    ),
    (30..=32, "JobSuccessPolicy RecursiveReadOnlyMounts ServiceTrafficDistribution StorageNamespaceIndex"),
    (30..=33, "RelaxedEnvironmentVariableValidation"),
    (
        30..=34,
        "APIServingWithRoutine InformerResourceVersion JobManagedBy MutatingAdmissionPolicy PortForwardWebsockets \
        SELinuxMount StorageVersionMigrator WatchListClient",
    ),
    (31..=31, "DRAControlPlaneController"),
    (
        31..=33,
        "AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors AuthorizeWithSelectors \
        DisableAllocatorDualWrite ResilientWatchCacheInitialization",
    ),
    (
        31..=34,
        "ConcurrentWatchObjectDecode CoordinatedLeaderElection ImageVolume ReloadKubeletServerCertificateFile \
        ResourceHealthStatus SupplementalGroupsPolicy WatchCacheInitializationPostStartHook",
    ),
    (32..=32, "BtreeWatchCache InPlacePodVerticalScalingAllocatedStatus"),
    (32..=33, "OrderedNamespaceDeletion PodLifecycleSleepActionAllowZero RelaxedDNSSearchValidation"),
    (
        32..=34,
        "AllowUnsafeMalformedObjectDeletion CBORServingAndStorage ClientsAllowCBOR ClientsPreferCBOR ComponentFlagz \
        ComponentStatusz DRAAdminAccess DRAResourceClaimDeviceStatus ExternalServiceAccountTokenSigner \
        InPlacePodVerticalScalingExclusiveCPUs KubeletCrashLoopBackOffMax KubeletFineGrainedAuthz \
        PodLevelResources PodLogsQuerySplitStreams RemoteRequestHeaderUID SELinuxChangePolicy \
        SchedulerAsyncPreemption ServiceAccountNodeAudienceRestriction SystemdWatchdog WindowsCPUAndMemoryAffinity \
        WindowsGracefulNodeShutdown",
    ),
    (33..=33, "StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf"),
    (
        33..=34,
        "AllowParsingUserUIDFromCertAuth ContainerStopSignals DRADeviceTaints DRAPartitionableDevices \
        DRAPrioritizedList DeclarativeValidation DeclarativeValidationTakeover \
        DeploymentReplicaSetTerminatingReplicas DisableCPUQuotaWithExclusiveCPUs HPAConfigurableTolerance \
        InOrderInformers KubeletEnsureSecretPulledImages KubeletPSI \
        KubeletServiceAccountTokenForCredentialProviders ListFromCacheSnapshot MutableCSINodeAllocatableCount \
        PodObservedGenerationTracking PodTopologyLabelsAdmission PreferSameTrafficDistribution \
        ReduceDefaultCrashLoopBackOffDecay SchedulerPopFromBackoffQ StorageCapacityScoring StrictIPCIDRValidation",
    ),
    (
        34..=34,
        "ClearingNominatedNodeNameAfterBinding ContainerRestartRules DRAConsumableCapacity \
        DRADeviceBindingConditions DRAExtendedResource DRASchedulerFilterTimeout DetectCacheInconsistency EnvFiles \
        HostnameOverride InPlacePodVerticalScalingExclusiveMemory MatchLabelKeysInPodTopologySpreadSelectorMerge \
        NominatedNodeNameForExpectation PodCertificateRequest PreventStaticPodAPIReferences \
        RelaxedServiceNameValidation SchedulerAsyncAPICalls SizeBasedListCostEstimate \
        StatefulSetSemanticRevisionComparison StructuredAuthenticationConfigurationEgressSelector \
        TokenRequestServiceAccountUIDValidation",
    ),
];
