//! The literal macros. Each only forwards to its type's `const` parser.

/// A `const` item, unlike an inline `const`, is evaluated by `cargo check`.
#[doc(hidden)]
#[macro_export]
macro_rules! __literal {
    ($type:ident, $text:expr) => {
        $crate::__literal!($crate::value::$type, $crate::value::$type::__parse($text), $crate::value::$type::__parsed)
    };
    ($type:ty, $parsed:expr, $wrap:path) => {{
        const LITERAL: $type = match $parsed {
            ::core::result::Result::Ok(value) => $wrap(value),
            ::core::result::Result::Err(error) => ::core::panic!("{}", error.__message().as_str()),
        };
        LITERAL
    }};
}

/// An [`IpAddr`](std::net::IpAddr), checked by the compiler.
///
/// ```
/// let value = calico_dsl::ip!("10.0.0.11");
/// ```
#[macro_export]
macro_rules! ip {
    ($text:expr) => {
        $crate::__literal!(::std::net::IpAddr, $crate::__private::parse_ip($text), ::core::convert::identity)
    };
}

/// A [`Cidr`](crate::value::Cidr), checked by the compiler.
///
/// ```
/// let value = calico_dsl::cidr!("10.244.0.0/16");
/// ```
#[macro_export]
macro_rules! cidr {
    ($text:expr) => {
        $crate::__literal!($crate::value::Cidr, $crate::value::Cidr::__parse($text), ::core::convert::identity)
    };
}

/// A BGP [`Community`](crate::value::Community), checked by the compiler.
///
/// ```
/// let value = calico_dsl::community!("65001:100");
/// ```
#[macro_export]
macro_rules! community {
    ($text:expr) => {
        $crate::__literal!(
            $crate::value::Community,
            $crate::value::Community::__parse($text),
            ::core::convert::identity
        )
    };
}

/// An [`InterfacePattern`](crate::value::InterfacePattern), checked by the compiler.
///
/// ```
/// let value = calico_dsl::interface_pattern!("eth*");
/// ```
#[macro_export]
macro_rules! interface_pattern {
    ($text:expr) => {
        $crate::__literal!(InterfacePattern, $text)
    };
}

/// A [`Name`](crate::value::Name), checked by the compiler.
///
/// ```
/// let value = calico_dsl::name!("w1.example.com");
/// ```
#[macro_export]
macro_rules! name {
    ($text:expr) => {
        $crate::__literal!(Name, $text)
    };
}

/// An [`AbsolutePath`](crate::value::AbsolutePath), checked by the compiler.
///
/// ```
/// let value = calico_dsl::path!("/var/lib/etcd/ca.pem");
/// ```
#[macro_export]
macro_rules! path {
    ($text:expr) => {
        $crate::__literal!(AbsolutePath, $text)
    };
}

/// An [`Image`](crate::value::Image), checked by the compiler.
///
/// ```
/// let value = calico_dsl::image!("calico/node:v3.1.3");
/// ```
#[macro_export]
macro_rules! image {
    ($text:expr) => {
        $crate::__literal!(Image, $text)
    };
}

/// A [`Selector`](crate::value::Selector), checked by the compiler.
///
/// ```
/// let value = calico_dsl::selector!("rack == 'a' && !has(spare)");
/// ```
#[macro_export]
macro_rules! selector {
    ($text:expr) => {
        $crate::__literal!(Selector, $text)
    };
}

/// A [`Variable`](crate::value::Variable), checked by the compiler.
///
/// ```
/// let value = calico_dsl::var!("HTTP_PROXY");
/// ```
#[macro_export]
macro_rules! var {
    ($text:expr) => {
        $crate::__literal!(Variable, $text)
    };
}

/// A [`UnitName`](crate::value::UnitName), checked by the compiler.
///
/// ```
/// let value = calico_dsl::unit!("containerd.service");
/// ```
#[macro_export]
macro_rules! unit {
    ($text:expr) => {
        $crate::__literal!(UnitName, $text)
    };
}

/// A [`Label`](crate::value::Label), checked by the compiler.
///
/// ```
/// let value = calico_dsl::label!("rack=a");
/// ```
#[macro_export]
macro_rules! label {
    ($text:expr) => {
        $crate::__literal!(Label, $text)
    };
}

/// A [`Taint`](crate::value::Taint), checked by the compiler.
///
/// ```
/// let value = calico_dsl::taint!("dedicated=gpu:NoSchedule");
/// ```
#[macro_export]
macro_rules! taint {
    ($text:expr) => {
        $crate::__literal!(Taint, $text)
    };
}

/// A [`Quantity`](crate::value::Quantity), checked by the compiler.
///
/// ```
/// let value = calico_dsl::quantity!("256Mi");
/// ```
#[macro_export]
macro_rules! quantity {
    ($text:expr) => {
        $crate::__literal!(Quantity, $text)
    };
}

/// An [`Endpoint`](crate::value::Endpoint), checked by the compiler.
///
/// ```
/// let value = calico_dsl::endpoint!("etcd.example.com:2379");
/// ```
#[macro_export]
macro_rules! endpoint {
    ($text:expr) => {
        $crate::__literal!(Endpoint, $text)
    };
}

/// A [`Url`](crate::value::Url), checked by the compiler.
///
/// ```
/// let value = calico_dsl::url!("https://example.com/calicoctl");
/// ```
#[macro_export]
macro_rules! url {
    ($text:expr) => {
        $crate::__literal!(Url, $text)
    };
}

/// A [`LabelKey`](crate::value::LabelKey), checked by the compiler.
///
/// ```
/// let value = calico_dsl::label_key!("topology.kubernetes.io/zone");
/// ```
#[macro_export]
macro_rules! label_key {
    ($text:expr) => {
        $crate::__literal!(LabelKey, $text)
    };
}

/// A [`Checksum`](crate::value::Checksum), checked by the compiler.
///
/// ```
/// let value = calico_dsl::checksum!("md5:fb5e30ebe6154911a66ec3fb5f1195b2");
/// ```
#[macro_export]
macro_rules! checksum {
    ($text:expr) => {
        $crate::__literal!(Checksum, $text)
    };
}

/// An [`Account`](crate::value::Account), checked by the compiler.
///
/// ```
/// let value = calico_dsl::account!("node_exporter");
/// ```
#[macro_export]
macro_rules! account {
    ($text:expr) => {
        $crate::__literal!(Account, $text)
    };
}

/// A [`LinuxCapability`](crate::value::LinuxCapability), checked by the compiler.
///
/// ```
/// let value = calico_dsl::capability!("NET_ADMIN");
/// ```
#[macro_export]
macro_rules! capability {
    ($text:expr) => {
        $crate::__literal!(LinuxCapability, $text)
    };
}
