//! What is asked of policy, and what it answers.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::engine::truth::Truth;
use crate::calico::kinds::policy_rule::Protocol;
use crate::value::ParseError;

/// What policy does with a new connection. [`Answer`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The request arrives, and the reply returns.
    Allow,
    /// One of the two is dropped.
    Deny,
    /// It depends on something that neither the plan nor the dump tells.
    Unknown,
}

impl Verdict {
    pub(super) fn of(passes: Truth) -> Self {
        match passes {
            Truth::Yes => Self::Allow,
            Truth::No => Self::Deny,
            Truth::Maybe => Self::Unknown,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::Unknown => "unknown",
        })
    }
}

/// A protocol that has ports.
///
/// ```
/// use calico_dsl::calico::policy::{Port, Transport};
///
/// assert_eq!(Port::udp(53).transport(), Transport::Udp);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Transport {
    /// TCP.
    Tcp,
    /// UDP.
    Udp,
    /// SCTP.
    Sctp,
}

impl Transport {
    pub(super) const ALL: [Self; 3] = [Self::Tcp, Self::Udp, Self::Sctp];

    pub(super) fn number(self) -> u8 {
        [Protocol::TCP, Protocol::UDP, Protocol::SCTP][self as usize]
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Protocol::name_of(self.number()).unwrap_or_default())
    }
}

/// The port that a connection goes to. A number alone is TCP.
///
/// ```
/// use calico_dsl::calico::policy::Port;
///
/// assert_eq!("53/udp".parse(), Ok(Port::udp(53)));
/// assert_eq!("443".parse(), Ok(Port::from(443)));
/// assert_eq!(Port::udp(53).to_string(), "53/udp");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Port {
    #[serde(rename = "port")]
    number: u16,
    #[serde(rename = "protocol")]
    transport: Transport,
}

impl Port {
    pub(super) const fn new(transport: Transport, number: u16) -> Self {
        Self { number, transport }
    }

    /// A TCP port.
    pub const fn tcp(number: u16) -> Self {
        Self { number, transport: Transport::Tcp }
    }

    /// A UDP port.
    pub const fn udp(number: u16) -> Self {
        Self { number, transport: Transport::Udp }
    }

    /// An SCTP port.
    pub const fn sctp(number: u16) -> Self {
        Self { number, transport: Transport::Sctp }
    }

    /// Its number.
    pub const fn number(self) -> u16 {
        self.number
    }

    /// Its protocol.
    pub const fn transport(self) -> Transport {
        self.transport
    }
}

impl From<u16> for Port {
    fn from(number: u16) -> Self {
        Self::tcp(number)
    }
}

impl FromStr for Port {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (number, name) = text.trim().split_once('/').unwrap_or((text.trim(), "tcp"));
        let transport = Transport::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(name));
        let port = number.parse().ok().filter(|number| *number > 0).zip(transport);
        port.map(|(number, transport)| Self { number, transport })
            .ok_or(ParseError::new("a port is a number from 1 to 65535, which may end in `/tcp`, `/udp` or `/sctp`"))
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.transport.to_string().to_lowercase())
    }
}

/// One thing that has decided, or may have, at one end of a connection. It prints as a sentence.
/// [`Answer`] has an example.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Decision {
    /// `from` or `to`.
    pub(super) end: &'static str,
    pub(super) verdict: Verdict,
    pub(super) policies: Vec<String>,
    pub(super) rule: Option<usize>,
    pub(super) text: String,
}

impl Decision {
    /// Whether it is made at the end that opens the connection, or on that end's node.
    pub fn is_at_sender(&self) -> bool {
        self.end == "from"
    }

    /// Whether it lets the connection go on.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The policy whose rule has matched, or those of the tier at whose end the connection is dropped, each as `name` or
    /// `namespace/name`. There are none if a profile, a failsafe or Felix itself decides.
    pub fn policies(&self) -> &[String] {
        &self.policies
    }

    /// The rule's number among the policy's ingress or egress rules, from 1.
    pub fn rule(&self) -> Option<usize> {
        self.rule
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The verdict on one connection, and its reasons. It prints as the command `reach` does, and serialises as that
/// command's JSON.
///
/// ```
/// use calico_dsl::calico::policy::{GlobalNetworkPolicy, Rule, Verdict, labels};
/// use calico_dsl::prelude::*;
/// # #[derive(NodeRole)]
/// # struct Node { runtime: Containerd, ctl: Calicoctl, addons: Addons }
/// # #[derive(Cluster)]
/// # #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// # struct Site {
/// #     datastore: KubernetesDatastore, backend: VxlanBackend, calico: SelfHosted, controller: PolicyController,
/// #     pool: IpPool<Vxlan>, protection: HostProtection, web: GlobalNetworkPolicy, nodes: Nodes<Node>,
/// # }
///
/// let web = GlobalNetworkPolicy::for_hosts(name!("web"), labels!("all()")).with_ingress(Rule::allow().tcp(443));
/// # let plan = Site::builder()
/// #     .pool(IpPool::new(cidr!("10.244.0.0/16")))
/// #     .protection(HostProtection::administered_from([cidr!("192.0.2.0/28")]))
/// #     .web(web)
/// #     .nodes(Node::builder().build().on([Host::new(name!("n1"), ip!("10.0.0.11"))]))
/// #     .build()
/// #     .plan()?;
/// // `plan` is that of a cluster with this policy and the host `n1`.
/// let answer = plan.reach("203.0.113.9", "n1", 443)?;
/// assert_eq!(answer.verdict(), Verdict::Allow);
/// let at_receiver = answer.decisions().iter().find(|decision| !decision.is_at_sender()).unwrap();
/// assert_eq!(at_receiver.policies(), ["web"]);
/// assert_eq!(at_receiver.rule(), Some(1));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Answer {
    pub(super) from: String,
    pub(super) to: String,
    #[serde(flatten)]
    pub(super) port: Port,
    pub(super) verdict: Verdict,
    #[serde(rename = "rules")]
    pub(super) decisions: Vec<Decision>,
}

impl Answer {
    /// Whether the connection opens.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// What has decided, from the sender to the receiver.
    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, port: Port { number, transport }, verdict, .. } = self;
        write!(f, "{from} -> {to}, {transport} {number}: {verdict}")?;
        self.decisions.iter().try_for_each(|decision| write!(f, "\n  {decision}"))
    }
}
