//! Values with a grammar: names, paths, addresses, images, selectors.
//!
//! Each has one `const` parser. A literal such as [`name!`](crate::name) runs it in the compiler;
//! `FromStr` and serde run it on text that arrives later.
//!
#![doc = include_str!("../doc/literals.md")]

mod address;
mod capability;
mod checksum;
mod cidr;
mod community;
mod endpoint;
mod image;
mod label;
mod literal;
mod message;
mod name;
mod number;
mod path;
mod quantity;
mod range_map;
pub(crate) mod scan;
pub(crate) mod selector;
pub(crate) mod text;
mod version;

pub use address::Family;
pub use capability::LinuxCapability;
pub use checksum::{Algorithm, Checksum};
pub use cidr::Cidr;
pub use community::Community;
pub use endpoint::{Endpoint, Url};
pub use image::Image;
pub use label::{Label, LabelKey, Taint, TaintEffect};
pub use message::ParseError;
pub use name::{Account, InterfacePattern, Name, UnitName, Variable};
pub use number::{Architecture, AsNumber, Mode};
pub use path::AbsolutePath;
pub use quantity::Quantity;
pub(crate) use range_map::RangeMap;
pub use selector::Selector;
pub use version::{Product, Version};

pub(crate) mod hidden {
    pub use super::address::parse_ip;
    pub use super::message::Message;
}
