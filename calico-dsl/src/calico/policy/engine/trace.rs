//! The record of what decided on a connection's way, and its wording.

use std::sync::Arc;

use super::evaluator::Evaluator;
use super::objects::{Author, Body, Item};
use super::ruleset::Stage;
use super::truth::Truth;
use super::wiring::Device;
use crate::calico::kinds::policy::Direction;
use crate::calico::kinds::policy_rule::Action;

/// Which of a connection's packets is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Request,
    Reply,
    /// The packet around those in a tunnel.
    Carrier(Device),
    /// IPv6's neighbour discovery.
    Discovery,
}

/// Where a packet is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    /// Whether it is at the end that opens the connection.
    pub is_sender: bool,
    pub node: usize,
    pub is_pod: bool,
    pub stage: Stage,
    pub direction: Direction,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reason {
    /// The places of a policy in the ruleset, and of the rule in its object.
    Rule {
        policy: usize,
        place: usize,
        action: Action,
    },
    /// No rule of these policies of one tier has matched.
    EndOfTier(Vec<usize>),
    /// A host endpoint's profiles allow nothing. It has been stated by this author.
    NoProfile(Author),
    Failsafe,
    /// Why the packet has another source than its sender's address.
    Source(&'static str),
    /// Something that no object states, and whether it lets the packet pass.
    BuiltIn(&'static str, Truth),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    pub site: Site,
    pub reason: Reason,
    /// Whether it is known to happen, if the packet gets this far.
    pub is_certain: bool,
}

impl Step {
    /// Whether it lets the packet go on.
    pub fn passes(&self) -> Truth {
        let passes = match self.reason {
            Reason::Rule { action: Action::Deny, .. } | Reason::EndOfTier(_) | Reason::NoProfile(_) => Truth::No,
            Reason::BuiltIn(_, passes) => passes,
            _ => Truth::Yes,
        };
        if self.is_certain { passes } else { Truth::Maybe }
    }

    pub fn may_drop(&self) -> bool {
        Self { is_certain: true, ..self.clone() }.passes() != Truth::Yes
    }

    /// The policies that it rests on.
    pub fn items<'s>(&self, evaluator: &'s Evaluator<'_>) -> Vec<&'s Item> {
        let places = match &self.reason {
            Reason::Rule { policy, .. } => std::slice::from_ref(policy),
            Reason::EndOfTier(policies) => policies,
            _ => &[],
        };
        places.iter().map(|at| &*evaluator.ruleset.policies[*at].item).collect()
    }

    /// Of those who have a share in it, a typed component before a raw object before the cluster.
    pub fn author(&self, evaluator: &Evaluator<'_>) -> Author {
        let own = if let Reason::NoProfile(author) = self.reason { author } else { Author::Cluster };
        self.items(evaluator).iter().map(|item| item.author).fold(own, Author::min)
    }

    /// One sentence. `pod` names the pod at this end, if there is one.
    pub fn describe(&self, evaluator: &Evaluator<'_>, pod: &str) -> String {
        let Site { node, is_pod, stage, direction, role, .. } = self.site;
        let node = if evaluator.nodes.is_empty() { "any node" } else { evaluator.cluster.host(node).name().as_str() };
        let kind = match stage {
            Stage::Untracked => "untracked ",
            Stage::BeforeDnat => "pre-DNAT ",
            Stage::Forward => "forwarded ",
            Stage::Normal => "",
        };
        let packet = match role {
            Role::Request => String::new(),
            Role::Reply => ", for the replies".to_owned(),
            Role::Carrier(device) => format!(", for the {} packets that carry it", device.as_str()),
            Role::Discovery => ", for IPv6 neighbour discovery".to_owned(),
        };
        format!(
            "{kind}{} of {}{packet}: {}",
            direction.as_str(),
            if is_pod { pod } else { node },
            self.outcome(evaluator, node)
        )
    }

    fn outcome(&self, evaluator: &Evaluator<'_>, node: &str) -> String {
        let (is, items) = (if self.is_certain { "" } else { "may be " }, self.items(evaluator));
        match &self.reason {
            Reason::Rule { .. } if items[0].body == Body::Unreadable => {
                format!("may be decided by the {}, which cannot be evaluated", items[0].key)
            }
            Reason::Rule { place, action, .. } => {
                let verb = match action {
                    Action::Deny => "denied",
                    Action::Pass => "passed to the next tier",
                    _ => "allowed",
                };
                format!("{is}{verb} by rule {} of the {}", place + 1, items[0].key)
            }
            Reason::EndOfTier(policies) => {
                const MOST_NAMED: usize = 3;
                let tier = &evaluator.ruleset.tiers[evaluator.ruleset.policies[policies[0]].tier].name;
                let mut names: Vec<_> = items.iter().take(MOST_NAMED).map(|item| format!("the {}", item.key)).collect();
                names.extend((items.len() > MOST_NAMED).then(|| format!("{} more", items.len() - MOST_NAMED)));
                format!("{is}denied at the end of the tier `{tier}`, where no rule of {} matches", names.join(" or "))
            }
            Reason::NoProfile(_) => {
                let is_here =
                    |item: &&Arc<Item>| matches!(&item.body, Body::Endpoint(it) if it.node.as_deref() == Some(node));
                let names: Vec<_> = evaluator
                    .policy_objects
                    .of_kind("HostEndpoint")
                    .filter(is_here)
                    .map(|it| it.key.to_string())
                    .collect();
                format!("{is}denied, since no policy decides and no profile of the {} allows it", names.join(" or "))
            }
            Reason::Failsafe => format!("{is}allowed as one of Felix's failsafe ports"),
            Reason::BuiltIn(text, _) | Reason::Source(text) => (*text).to_owned(),
        }
    }
}
