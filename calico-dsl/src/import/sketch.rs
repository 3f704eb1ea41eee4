//! The program that an import writes, in a form that can both be planned and be printed.

use std::collections::HashSet;
use std::sync::Arc;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::basis::Basis;
use super::code::Code;
use super::problem::ASSUMED;
use crate::calico::{PASSES, Pins};
use crate::model::hidden::{ClusterAttribute, Parts, Site};
use crate::model::{Component, Host, NodeRole, Plan};
use crate::rule::Diagnostic;
use crate::rule::verdict::Role;
use crate::value::{Image, Version};

/// A component of any type.
trait AnyPart: Send + Sync {
    fn collect<'a>(&'a self, name: &'static str, parts: &mut Parts<'a>);
}

impl<C: Component> AnyPart for C {
    fn collect<'a>(&'a self, name: &'static str, parts: &mut Parts<'a>) {
        self.__collect(Site { name, file: "", line: 0 }, parts);
    }
}

/// A field of the cluster or of a role.
#[derive(Clone)]
pub(super) struct Field {
    pub name: &'static str,
    pub of_type: TokenStream,
    /// `None` if the builder's default serves.
    pub tokens: Option<TokenStream>,
    part: Arc<dyn AnyPart>,
}

impl Field {
    pub(super) fn new<C: Component>(name: &'static str, of_type: TokenStream, code: Code<C>) -> Self {
        let is_default = code.tokens.to_string() == quote!(#of_type::new()).to_string();
        Self { name, of_type, tokens: (!is_default).then_some(code.tokens), part: Arc::new(code.value) }
    }

    /// One part under the first name, or a `Vec` of them under the second.
    pub(super) fn of_all<C: Component>(
        [one, many]: [&'static str; 2],
        of_type: TokenStream,
        mut all: Vec<Code<C>>,
    ) -> Option<Self> {
        if all.len() <= 1 {
            return Some(Self::new(one, of_type, all.pop()?));
        }
        let (value, tokens): (Vec<_>, Vec<_>) = all.into_iter().map(|code| (code.value, code.tokens)).unzip();
        // The formatter cannot see into a macro such as `vec!`.
        Some(Self::new(many, quote!(Vec<#of_type>), Code { value, tokens: quote!(Vec::from([#(#tokens),*])) }))
    }
}

/// The field `name: Type`, with its code or with the type's default.
macro_rules! field {
    ($name:ident: $type:ident = $code:expr) => {
        $crate::import::sketch::Field::new::<$type>(stringify!($name), quote::quote!($type), $code)
    };
    ($name:ident: $type:ident) => {
        field!($name: $type = $crate::import::code::call!($type::new()))
    };
}

pub(super) use field;

/// One value of a role.
struct AnyRole(Vec<(&'static str, Arc<dyn AnyPart>)>);

impl NodeRole for AnyRole {
    const __ROLE: Role = Role { name: "Node", fields: &[], is_generic: true };

    fn __collect<'a>(&'a self, parts: &mut Parts<'a>) {
        self.0.iter().for_each(|(name, part)| part.collect(name, parts));
    }
}

/// A role's struct.
pub(super) struct RoleStruct {
    pub name: Ident,
    pub summary: &'static str,
    pub fields: Vec<Field>,
}

pub(super) struct Sketch {
    pub waived: &'static [&'static str],
    pub calico: Version,
    pub kubernetes: Version,
    /// Whether only a sync applies the program, which then has no hosts.
    pub is_synced: bool,
    pins: Option<Pins>,
    pub fields: Vec<Field>,
    pub roles: Vec<RoleStruct>,
    /// The functions that the fields' code calls.
    pub functions: Vec<TokenStream>,
    /// The statements with which the cluster's function starts.
    pub prologue: TokenStream,
    pub assumptions: Vec<Diagnostic>,
    /// The names of those functions.
    names: HashSet<String>,
}

impl Sketch {
    pub(super) fn new(basis: &Basis) -> Self {
        let (roles, functions, prologue, names) = Default::default();
        let pins =
            basis.pins.clone().map(|value| Code { value, tokens: quote!(Pins::new(include_str!("../pins.json"))?) });
        let assumptions = basis.assumptions.clone();
        Self {
            waived: &[],
            calico: basis.calico,
            kubernetes: basis.kubernetes,
            is_synced: basis.is_synced,
            pins: basis.pins.clone(),
            fields: Vec::from_iter(pins.map(|code| Field::new("pins", quote!(Pins), code))),
            roles,
            functions,
            prologue,
            assumptions,
            names,
        }
    }

    pub(super) fn add(&mut self, fields: impl Into<Option<Field>>) {
        self.fields.extend(fields.into());
    }

    /// Takes a field away, with the functions that only it calls. Returns whether it was there.
    pub(super) fn remove(&mut self, name: &str) -> bool {
        let was_there = self.fields.extract_if(.., |field| field.name == name).count() > 0;
        let code = self.fields.iter().flat_map(|field| &field.tokens).chain(&self.functions);
        let code = code.map(ToString::to_string).collect::<Vec<_>>().join(" ");
        let mentions =
            |name: &str| code.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| *it == name).count();
        self.functions.retain(|function| {
            let name = function.clone().into_iter().map(|token| token.to_string()).skip_while(|it| it != "fn").nth(1);
            name.is_none_or(|name| mentions(&name) > 1)
        });
        was_there
    }

    /// The public image of the release's operator, if it is known.
    pub(super) fn operator_image(&self) -> Option<Image> {
        Pins::operator(self.pins.as_ref(), self.calico)
    }

    pub(super) fn assume(&mut self, detail: impl std::fmt::Display) {
        self.assumptions.push(Diagnostic::new(&ASSUMED, detail));
    }

    /// Moves the code into a function whose name is made of `prefix` and any text, and returns its call.
    pub(super) fn function<T>(&mut self, prefix: &str, text: &str, of_type: TokenStream, code: Code<T>) -> Code<T> {
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = [prefix].into_iter().chain(words).collect::<Vec<_>>().join("_").to_ascii_lowercase();
        while !self.names.insert(name.clone()) {
            name.push_str("_2");
        }
        let (name, body) = (format_ident!("{name}"), code.tokens);
        self.functions.push(quote!(fn #name() -> #of_type { #body }));
        Code { value: code.value, tokens: quote!(#name()) }
    }

    /// Adds a role, and the field that gives each of its values to some hosts. All values have the same fields.
    pub(super) fn add_role(
        &mut self,
        field: &'static str,
        name: &str,
        summary: &'static str,
        values: Vec<(Vec<Field>, Code<Vec<Host>>)>,
    ) {
        let Some(fields) = values.first().map(|(fields, _)| fields.clone()) else { return };
        let name = format_ident!("{name}");
        let assignments = values.into_iter().map(|(fields, Code { value: hosts, tokens: on })| {
            let setters = fields.iter().filter_map(|it| Some((format_ident!("{}", it.name), it.tokens.clone()?)));
            let (setters, values): (Vec<_>, Vec<_>) = setters.unzip();
            Code {
                value: AnyRole(fields.into_iter().map(|it| (it.name, it.part)).collect()).on(hosts),
                tokens: quote!(#name::builder()#(.#setters(#values))*.build().on(#on)),
            }
        });
        let all = assignments.reduce(|Code { value, tokens }, Code { value: more, tokens: others }| Code {
            value: value.and(more),
            tokens: quote!(#tokens.and(#others)),
        });
        self.add(all.map(|code| Field::new(field, quote!(Nodes<#name>), code)));
        self.roles.push(RoleStruct { name, summary, fields });
    }

    /// The plan even if it breaks a rule. Its errors are then among its warnings.
    pub(super) fn draft(&self) -> Plan {
        let mut parts = Parts::default();
        self.fields.iter().for_each(|field| field.part.collect(field.name, &mut parts));
        let (calico, kubernetes) = (Some(self.calico), self.kubernetes);
        // The catalogue serves only to check waivers, and a draft's are codes that it has reported.
        Plan::draft(
            parts,
            ClusterAttribute {
                calico,
                kubernetes,
                path: "",
                waived: self.waived,
                catalogue: Vec::new,
                passes: &PASSES,
            },
        )
    }
}
