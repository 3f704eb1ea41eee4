//! The directives of a service's unit up to systemd 257. The lab holds these tables to systemd's own list.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Section;
use super::grammar::Grammar::{
    self, Account, Capabilities, Choice, Count, Limit, Mode, Number, Paths, Share, Signal, Size, Span, Switch, Text,
    Units,
};
use crate::rule::slip_of;

/// Grammars, each with the directives that take it.
type Table = &'static [(Grammar, &'static str)];

const SECTIONS: [(Section, Table); 3] =
    [(Section::Unit, UNIT), (Section::Service, SERVICE), (Section::Install, INSTALL)];

/// For each directive, its grammar in each section that has it.
static DIRECTIVES: LazyLock<HashMap<&str, Vec<(Section, Grammar)>>> = LazyLock::new(|| {
    let mut directives = HashMap::<_, Vec<_>>::new();
    for (section, table) in SECTIONS {
        for (grammar, keys) in table {
            keys.split_whitespace().for_each(|key| directives.entry(key).or_default().push((section, *grammar)));
        }
    }
    directives
});

/// The grammar of a setting, or why systemd would ignore the setting. A key that [`is_unknown`] passes as text.
pub(super) fn check(section: Section, key: &str, value: &str) -> Result<Grammar, String> {
    let Some(homes) = DIRECTIVES.get(key) else {
        return meant(key).map_or(Ok(Text), |meant| Err(format!("is no directive; write `{meant}`")));
    };
    match homes.iter().find(|(home, _)| *home == section) {
        Some((_, grammar)) if grammar.accepts(value) => Ok(*grammar),
        Some((_, grammar)) => Err(format!("is `{value}`, and takes {}", grammar.describe())),
        None => Err(format!("belongs in `Section::{:?}`", homes[0].0)),
    }
}

/// Whether the key is neither a directive nor a slip of one.
pub(super) fn is_unknown(key: &str) -> bool {
    !is_users_own(key) && !DIRECTIVES.contains_key(key) && meant(key).is_none()
}

fn meant(key: &str) -> Option<&'static str> {
    slip_of(key, DIRECTIVES.keys().copied()).filter(|_| !is_users_own(key))
}

fn is_users_own(key: &str) -> bool {
    key.starts_with("X-")
}

const UNSIGNED: Grammar = Number(0, u32::MAX as i64);
const ACTION: Grammar = Choice(
    "none reboot reboot-force reboot-immediate poweroff poweroff-force poweroff-immediate exit exit-force soft-reboot \
     soft-reboot-force kexec kexec-force halt halt-force halt-immediate",
);

const UNIT: Table = &[
    (
        Units,
        "Requires Requisite Wants BindsTo BindTo Upholds Conflicts Before After OnSuccess OnFailure \
         PropagatesReloadTo PropagateReloadTo ReloadPropagatedFrom PropagateReloadFrom PropagatesStopTo \
         StopPropagatedFrom PartOf JoinsNamespaceOf",
    ),
    (Paths, "SourcePath RequiresMountsFor WantsMountsFor"),
    (
        Switch(""),
        "StopWhenUnneeded RefuseManualStart RefuseManualStop AllowIsolate DefaultDependencies OnFailureIsolate \
         IgnoreOnIsolate SurviveFinalKillSignal",
    ),
    (Span, "JobTimeoutSec JobRunningTimeoutSec StartLimitIntervalSec StartLimitInterval"),
    (UNSIGNED, "StartLimitBurst"),
    (Number(0, 255), "FailureActionExitStatus SuccessActionExitStatus"),
    (ACTION, "JobTimeoutAction StartLimitAction FailureAction SuccessAction"),
    (Choice("inactive inactive-or-failed"), "CollectMode"),
    (
        Text,
        "Description Documentation OnSuccessJobMode OnFailureJobMode JobTimeoutRebootArgument RebootArgument \
         RequiresOverridable RequisiteOverridable ConditionFirmware ConditionPathExists ConditionPathExistsGlob \
         ConditionPathIsDirectory ConditionPathIsSymbolicLink ConditionPathIsMountPoint ConditionPathIsReadWrite \
         ConditionPathIsEncrypted ConditionDirectoryNotEmpty ConditionFileNotEmpty ConditionFileIsExecutable \
         ConditionNeedsUpdate ConditionFirstBoot ConditionArchitecture ConditionVirtualization ConditionHost \
         ConditionKernelCommandLine ConditionKernelVersion ConditionCredential ConditionSecurity \
         ConditionCapability ConditionACPower ConditionMemory ConditionCPUFeature ConditionCPUs \
         ConditionEnvironment ConditionUser ConditionGroup ConditionControlGroupController ConditionOSRelease \
         ConditionMemoryPressure ConditionCPUPressure ConditionIOPressure AssertPathExists AssertPathExistsGlob \
         AssertPathIsDirectory AssertPathIsSymbolicLink AssertPathIsMountPoint AssertPathIsReadWrite \
         AssertPathIsEncrypted AssertDirectoryNotEmpty AssertFileNotEmpty AssertFileIsExecutable \
         AssertNeedsUpdate AssertFirstBoot AssertArchitecture AssertVirtualization AssertHost \
         AssertKernelCommandLine AssertKernelVersion AssertCredential AssertSecurity AssertCapability \
         AssertACPower AssertMemory AssertCPUFeature AssertCPUs AssertEnvironment AssertUser AssertGroup \
         AssertControlGroupController AssertOSRelease AssertMemoryPressure AssertCPUPressure AssertIOPressure",
    ),
];

const SERVICE: Table = &[
    (
        Switch(""),
        "PermissionsStartOnly RootDirectoryStartOnly RemainAfterExit GuessMainPID NonBlocking \
         CPUSchedulingResetOnFork DynamicUser RemoveIPC TTYReset TTYVHangup TTYVTDisallocate SyslogLevelPrefix \
         NoNewPrivileges MemoryDenyWriteExecute RestrictRealtime RestrictSUIDSGID LockPersonality PrivateDevices \
         ProtectKernelTunables ProtectKernelModules ProtectKernelLogs ProtectClock PrivateNetwork PrivateMounts \
         PrivateIPC PrivatePIDs MountAPIVFS IgnoreSIGPIPE CPUAccounting MemoryAccounting IOAccounting \
         BlockIOAccounting TasksAccounting IPAccounting SendSIGKILL SendSIGHUP RootEphemeral SetLoginEnvironment \
         MemoryKSM MemoryZSwapWriteback CoredumpReceive BindLogSockets",
    ),
    (Switch("full strict"), "ProtectSystem"),
    (Switch("read-only tmpfs"), "ProtectHome"),
    (Switch("disconnected"), "PrivateTmp"),
    (Switch("self identity full"), "PrivateUsers"),
    (Switch("private strict"), "ProtectControlGroups"),
    (Switch("private"), "ProtectHostname"),
    (Switch("restart"), "RuntimeDirectoryPreserve FileDescriptorStorePreserve"),
    (Choice("noaccess invisible ptraceable default"), "ProtectProc"),
    (Choice("all pid"), "ProcSubset"),
    (Choice("control-group mixed process none"), "KillMode"),
    (Choice("none main exec all"), "NotifyAccess"),
    (Choice("continue stop kill"), "OOMPolicy"),
    (Choice("main cgroup"), "ExitType"),
    (Choice("normal direct debug"), "RestartMode"),
    (Choice("terminate abort kill"), "TimeoutStartFailureMode TimeoutStopFailureMode"),
    (Choice("auto closed strict"), "DevicePolicy"),
    (Choice("inherit private shared"), "KeyringMode"),
    (Choice("shared slave private"), "MountFlags"),
    (Choice("auto kill"), "ManagedOOMSwap ManagedOOMMemoryPressure"),
    (Choice("none avoid omit"), "ManagedOOMPreference"),
    (ACTION, "StartLimitAction FailureAction"),
    (
        Span,
        "RestartSec RestartMaxDelaySec TimeoutSec TimeoutStartSec TimeoutStopSec TimeoutAbortSec TimeoutCleanSec \
         RuntimeMaxSec RuntimeRandomizedExtraSec WatchdogSec StartLimitInterval LogRateLimitIntervalSec \
         CPUQuotaPeriodSec MemoryPressureThresholdSec ManagedOOMMemoryPressureDurationSec",
    ),
    (UNSIGNED, "StartLimitBurst RestartSteps FileDescriptorStoreMax LogRateLimitBurst TTYRows TTYColumns"),
    (Number(-20, 19), "Nice"),
    (Number(-1000, 1000), "OOMScoreAdjust"),
    (Number(0, 7), "IOSchedulingPriority"),
    (Number(0, 99), "CPUSchedulingPriority"),
    (Number(1, 10000), "IOWeight StartupIOWeight"),
    (
        Size,
        "MemoryMin MemoryLow MemoryHigh MemoryMax MemorySwapMax MemoryZSwapMax MemoryLimit DefaultMemoryMin \
         DefaultMemoryLow DefaultStartupMemoryLow StartupMemoryLow StartupMemoryHigh StartupMemoryMax \
         StartupMemorySwapMax StartupMemoryZSwapMax",
    ),
    (Count, "TasksMax"),
    (Share, "CPUQuota ManagedOOMMemoryPressureLimit"),
    (
        Limit,
        "LimitCPU LimitFSIZE LimitDATA LimitSTACK LimitCORE LimitRSS LimitNOFILE LimitAS LimitNPROC LimitMEMLOCK \
         LimitLOCKS LimitSIGPENDING LimitMSGQUEUE LimitNICE LimitRTPRIO LimitRTTIME",
    ),
    (
        Mode,
        "UMask RuntimeDirectoryMode StateDirectoryMode CacheDirectoryMode LogsDirectoryMode \
         ConfigurationDirectoryMode",
    ),
    (Account, "User Group"),
    (Units, "Slice Sockets"),
    (Capabilities, "CapabilityBoundingSet AmbientCapabilities"),
    (Signal, "KillSignal RestartKillSignal FinalKillSignal WatchdogSignal ReloadSignal"),
    (
        Paths,
        "ReadWritePaths ReadOnlyPaths InaccessiblePaths ExecPaths NoExecPaths ReadWriteDirectories \
         ReadOnlyDirectories InaccessibleDirectories ExtensionDirectories BindPaths BindReadOnlyPaths \
         TemporaryFileSystem",
    ),
    (
        Text,
        "PIDFile ExecCondition ExecStartPre ExecStart ExecStartPost ExecReload ExecStop ExecStopPost \
         RebootArgument Type Restart RestartPreventExitStatus RestartForceExitStatus SuccessExitStatus BusName \
         USBFunctionDescriptors USBFunctionStrings OpenFile WorkingDirectory RootDirectory RootImage \
         RootImageOptions RootImagePolicy RootHash RootHashSignature RootVerity ExtensionImages \
         ExtensionImagePolicy MountImages MountImagePolicy SupplementaryGroups CoredumpFilter IOSchedulingClass \
         CPUSchedulingPolicy CPUAffinity NUMAPolicy NUMAMask Environment EnvironmentFile PassEnvironment \
         UnsetEnvironment StandardInput StandardOutput StandardError StandardInputText StandardInputData TTYPath \
         SyslogIdentifier SyslogFacility SyslogLevel LogLevelMax LogExtraFields LogFilterPatterns LogNamespace \
         SecureBits TimerSlackNSec SystemCallFilter SystemCallArchitectures SystemCallErrorNumber SystemCallLog \
         RestrictNamespaces RestrictAddressFamilies RestrictFileSystems RestrictNetworkInterfaces ExecSearchPath \
         NetworkNamespacePath IPCNamespacePath Personality RuntimeDirectory StateDirectory CacheDirectory \
         LogsDirectory ConfigurationDirectory SetCredential SetCredentialEncrypted LoadCredential \
         LoadCredentialEncrypted ImportCredential PAMName UtmpIdentifier UtmpMode SELinuxContext AppArmorProfile \
         SmackProcessLabel AllowedCPUs StartupAllowedCPUs AllowedMemoryNodes StartupAllowedMemoryNodes CPUWeight \
         StartupCPUWeight CPUShares StartupCPUShares DeviceAllow IODeviceWeight IOReadBandwidthMax \
         IOWriteBandwidthMax IOReadIOPSMax IOWriteIOPSMax IODeviceLatencyTargetSec BlockIOWeight \
         StartupBlockIOWeight BlockIODeviceWeight BlockIOReadBandwidth BlockIOWriteBandwidth Delegate \
         DelegateSubgroup DisableControllers IPAddressAllow IPAddressDeny IPIngressFilterPath IPEgressFilterPath \
         BPFProgram SocketBindAllow SocketBindDeny MemoryPressureWatch NFTSet",
    ),
];

const INSTALL: Table = &[(Units, "Alias WantedBy RequiredBy UpheldBy Also"), (Text, "DefaultInstance")];
