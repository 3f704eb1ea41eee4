//! A value together with the Rust that makes it. One call builds both, so the plan that the import checks is that of
//! the program which it writes.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use proc_macro2::{Literal as Token, TokenStream};
use quote::{ToTokens, format_ident, quote};
use serde_json::Value;

use crate::calico::felix::{Interface, Pattern};
use crate::calico::{Autodetection, CalicoApi, KubeProxy, LogLevel, NextHopMode, PeerType, PoolUse};
use crate::format::cni::CniVersion;
use crate::format::container::EnvValue;
use crate::format::kubernetes::UpdateStrategy;
use crate::value::{
    AbsolutePath, AsNumber, Checksum, Cidr, Community, Endpoint, Family, Image, InterfacePattern, Label, LabelKey,
    Name, Quantity, Selector, Taint, Url, Variable,
};

#[derive(Clone)]
pub(super) struct Code<T> {
    pub value: T,
    pub tokens: TokenStream,
}

/// A value that can be written as an expression.
pub(super) trait Literal {
    fn tokens(&self) -> TokenStream;
}

/// What a call takes: a literal, or other code.
pub(super) trait Argument {
    type Value;

    /// Adds its tokens to those of the arguments before it.
    fn take(self, arguments: &mut Vec<TokenStream>) -> Self::Value;
}

impl<T: Literal> Argument for T {
    type Value = T;

    fn take(self, arguments: &mut Vec<TokenStream>) -> T {
        arguments.push(self.tokens());
        self
    }
}

impl<T> Argument for Code<T> {
    type Value = T;

    fn take(self, arguments: &mut Vec<TokenStream>) -> T {
        arguments.push(self.tokens);
        self.value
    }
}

impl<T: Literal> From<T> for Code<T> {
    fn from(value: T) -> Self {
        Self { tokens: value.tokens(), value }
    }
}

/// The code of a call such as `IpPool::new(range)`.
macro_rules! call {
    ($type:ident::$function:ident($($argument:expr),*)) => {{
        #[allow(unused_mut)]
        let mut arguments = Vec::<proc_macro2::TokenStream>::new();
        let value = $type::$function($($crate::import::code::Argument::take($argument, &mut arguments)),*);
        $crate::import::code::Code { value, tokens: quote::quote!($type::$function(#(#arguments),*)) }
    }};
}

/// Appends a method's call to the code in a variable: once, if a condition holds, or for each item of an iterator or an
/// `Option`.
macro_rules! set {
    ($code:ident.$method:ident($($argument:expr),*)) => {{
        #[allow(unused_mut)]
        let mut arguments = Vec::<proc_macro2::TokenStream>::new();
        $code.value = $code.value.$method($($crate::import::code::Argument::take($argument, &mut arguments)),*);
        $code.tokens.extend(quote::quote!(.$method(#(#arguments),*)));
    }};
    ($code:ident.$method:ident($($argument:expr),*) if $condition:expr) => {
        if $condition {
            set!($code.$method($($argument),*));
        }
    };
    ($code:ident.$method:ident($($argument:expr),*) for $item:pat in $items:expr) => {
        for $item in IntoIterator::into_iter($items) {
            set!($code.$method($($argument),*));
        }
    };
    ($code:ident.$method:ident <- $items:expr) => {
        set!($code.$method(item) for item in $items)
    };
}

pub(super) use {call, set};

macro_rules! by_macro {
    ($($type:ty => $($name:ident)::+),* $(,)?) => {$(
        impl Literal for $type {
            fn tokens(&self) -> TokenStream {
                let text = self.to_string();
                quote!($($name)::+!(#text))
            }
        }
    )*};
}

by_macro! {
    AbsolutePath => path, Checksum => checksum, Cidr => cidr, Community => community, Endpoint => endpoint, Image => image,
    Interface => felix::interface, InterfacePattern => interface_pattern,
    IpAddr => ip, Label => label, LabelKey => label_key,
    Name => name, Pattern => felix::pattern, Quantity => quantity, Selector => selector, Taint => taint, Url => url,
    Variable => var,
}

macro_rules! by_variant {
    ($($type:ident),*) => {$(
        impl Literal for $type {
            fn tokens(&self) -> TokenStream {
                let variant = format_ident!("{}", format!("{self:?}"));
                quote!($type::#variant)
            }
        }
    )*};
}

by_variant!(CalicoApi, CniVersion, Family, KubeProxy, LogLevel, NextHopMode, PeerType, PoolUse);

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Literal for $type {
            fn tokens(&self) -> TokenStream {
                Token::i128_unsuffixed((*self).into()).into_token_stream()
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, i32);

impl Literal for AsNumber {
    fn tokens(&self) -> TokenStream {
        self.get().tokens()
    }
}

impl Literal for bool {
    fn tokens(&self) -> TokenStream {
        self.to_token_stream()
    }
}

impl Literal for String {
    fn tokens(&self) -> TokenStream {
        self.to_token_stream()
    }
}

/// In whole milliseconds.
impl Literal for Duration {
    fn tokens(&self) -> TokenStream {
        let (seconds, milliseconds) = (self.as_secs().tokens(), (self.as_millis() as u64).tokens());
        if self.subsec_millis() == 0 {
            quote!(Duration::from_secs(#seconds))
        } else {
            quote!(Duration::from_millis(#milliseconds))
        }
    }
}

impl<T: Literal> Literal for RangeInclusive<T> {
    fn tokens(&self) -> TokenStream {
        let (first, last) = (self.start().tokens(), self.end().tokens());
        quote!(#first..=#last)
    }
}

/// As an array, for what takes an iterator.
impl<T: Literal> Literal for Vec<T> {
    fn tokens(&self) -> TokenStream {
        let items = self.iter().map(Literal::tokens);
        quote!([#(#items),*])
    }
}

impl Literal for Autodetection {
    fn tokens(&self) -> TokenStream {
        let (variant, list) = match self {
            Self::FirstFound => return quote!(Autodetection::FirstFound),
            Self::KubernetesInternalIp => return quote!(Autodetection::KubernetesInternalIp),
            Self::CanReach(destination) => {
                let destination = destination.tokens();
                return quote!(Autodetection::CanReach(#destination));
            }
            Self::Interface(patterns) => (quote!(Interface), patterns.tokens()),
            Self::SkipInterface(patterns) => (quote!(SkipInterface), patterns.tokens()),
            Self::Cidr(ranges) => (quote!(Cidr), ranges.tokens()),
        };
        quote!(Autodetection::#variant(vec! #list))
    }
}

impl Literal for UpdateStrategy {
    fn tokens(&self) -> TokenStream {
        let (variant, number) = match *self {
            Self::OnDelete => return quote!(UpdateStrategy::OnDelete),
            Self::Recreate => return quote!(UpdateStrategy::Recreate),
            Self::Rolling(pods) => (quote!(Rolling), pods.tokens()),
            Self::RollingPercent(share) => (quote!(RollingPercent), share.tokens()),
        };
        quote!(UpdateStrategy::#variant(#number))
    }
}

/// Text stands for itself, for what takes `impl Into<EnvValue>`.
impl Literal for EnvValue {
    fn tokens(&self) -> TokenStream {
        let (variant, name, key) = match self {
            Self::Text(text) => return text.tokens(),
            Self::NodeName => return quote!(EnvValue::NodeName),
            Self::NodeAddress => return quote!(EnvValue::NodeAddress),
            // The import keeps a value with a `$` in it as a patch.
            Self::Expanded(text) => return text.as_text().unwrap_or_default().to_owned().tokens(),
            Self::ConfigMap(name, key) => (quote!(ConfigMap), name.tokens(), key),
            Self::Secret(name, key) => (quote!(Secret), name.tokens(), key),
        };
        quote!(EnvValue::#variant(#name, #key.into()))
    }
}

impl Literal for Value {
    fn tokens(&self) -> TokenStream {
        fn inner(value: &Value) -> TokenStream {
            match value {
                Value::String(text) => text.tokens(),
                Value::Array(items) => {
                    let items = items.iter().map(inner);
                    quote!([#(#items),*])
                }
                Value::Object(fields) => {
                    let (keys, values) = (fields.keys(), fields.values().map(inner));
                    quote!({ #(#keys: #values),* })
                }
                Value::Number(number) => match (number.as_i128(), number.as_f64()) {
                    (Some(whole), _) if i32::try_from(whole).is_ok() => {
                        Token::i128_unsuffixed(whole).into_token_stream()
                    }
                    (Some(whole), _) => whole.to_token_stream(),
                    (None, fraction) => Token::f64_unsuffixed(fraction.unwrap_or_default()).into_token_stream(),
                },
                Value::Bool(flag) => flag.tokens(),
                Value::Null => quote!(null),
            }
        }
        let value = inner(self);
        quote!(json!(#value))
    }
}
