//! Expands a daemon: its declaration as a constant, the calls that hand over its values, and its checks.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, LitStr, Path, parse_quote};

use super::attribute::{self, Field};
use super::keys::Keys;
use crate::builder::{self, Omitted};
use crate::expand::{check, qualified, report, scoped};
use crate::input::{self, Member};

pub fn daemon(input: &DeriveInput) -> TokenStream {
    let mut errors = Vec::new();
    let keys = attribute::of_struct(input, &mut errors);
    let library = library(&keys).map_err(|error| errors.push(error)).ok().flatten();
    let library = library.unwrap_or_else(|| parse_quote!(::calico_dsl));
    let Some(members) = input::fields(input, &mut errors) else { return report(errors) };
    let fields: Vec<_> = members.iter().map(|member| Field::parse(member, &mut errors)).collect();
    let omitted = fields.iter().map(|field| match field.as_ref().and_then(|field| field.keys.value("default")) {
        Some(value) => Omitted::Value(value.clone()),
        None => Omitted::Blank,
    });
    let (builder, builder_impls) = builder::expand(input, &members, &omitted.collect::<Vec<_>>(), &library);
    let fields: Vec<_> =
        members.iter().zip(&fields).filter_map(|(member, field)| Some((member, field.as_ref()?))).collect();

    // After a mistake the daemon is still a component, with no rules, so that its users add no errors of their own.
    let (clauses, checks) = if errors.is_empty() {
        (clauses(&keys), checks(input, &keys, &fields))
    } else {
        (quote!([&[]; 3]), TokenStream::new())
    };
    let declaration = declaration(input, &keys, &fields);
    let calls = fields.iter().enumerate().map(|(at, (member, field))| describe(at, member, field));
    let amend = keys.value("unit").map(|amend| quote!(_to.amend_unit(#amend);));
    let (ident, (impl_generics, type_generics, where_clause)) = (&input.ident, input.generics.split_for_impl());
    let items = quote! {
        #builder_impls

        const __DECLARATION: __dsl::daemon::Declaration = #declaration;

        #[automatically_derived]
        impl #impl_generics __dsl::daemon::Daemon for #ident #type_generics #where_clause {
            const __DECLARATION: &'static __dsl::daemon::Declaration = &__DECLARATION;
            const __CLAUSES: [&'static [__dsl::Clause]; 3] = #clauses;

            fn __describe(&self, _to: &mut __dsl::daemon::Description) {
                #(#calls)*
                #amend
            }
        }

        #[automatically_derived]
        impl #impl_generics __dsl::Component for #ident #type_generics #where_clause {
            const FACTS: __dsl::Facts = __dsl::Facts::role(<Self as __dsl::daemon::Daemon>::__CLAUSES[0]);

            fn publish(&self, publisher: &mut __dsl::Publisher<'_>) {
                __dsl::daemon::Description::of(self).publish_unit(publisher);
            }

            fn plan_host(&self, context: &mut __dsl::HostContext<'_>) {
                __dsl::daemon::Description::of(self).plan_unit(context);
            }
        }

        #checks
    };
    let scoped = scoped(&library, items, errors);
    quote!(#builder #scoped)
}

fn library(keys: &Keys) -> syn::Result<Option<Path>> {
    keys.value("crate").map(|text| syn::parse2::<LitStr>(text.clone())?.parse()).transpose()
}

fn optional(value: Option<&TokenStream>) -> TokenStream {
    value.map_or_else(|| quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}

fn declaration(input: &DeriveInput, keys: &Keys, fields: &[(&Member<'_>, &Field)]) -> TokenStream {
    let owner = input.ident.to_string();
    let name = keys.value("name").cloned().unwrap_or_else(|| quote!(""));
    let [image, program, group] = ["image", "program", "group"].map(|key| optional(keys.value(key)));
    let is_text = |value: &&TokenStream| syn::parse2::<LitStr>((*value).clone()).is_ok();
    let account = optional(keys.value("user").filter(is_text));
    let user = optional(keys.value("user").filter(|value| !is_text(value)));
    let list = |key| {
        let values = keys.values(key);
        quote!(&[#(#values),*])
    };
    let [arguments, tcp, udp, after] = ["arguments", "tcp", "udp", "after"].map(list);
    let capabilities = optional(keys.has("capabilities").then(|| list("capabilities")).as_ref());
    let [host_network, host_pid, privileged, read_only_root] =
        ["host_network", "host_pid", "privileged", "read_only_root"].map(|key| keys.has(key));
    let slots = fields.iter().map(|(member, field)| slot(&qualified(input, member), field));
    quote! {
        __dsl::daemon::Declaration {
            owner: #owner, name: #name, image: #image, program: #program, arguments: #arguments,
            host_network: #host_network, host_pid: #host_pid, privileged: #privileged, read_only_root: #read_only_root,
            user: #user, account: #account, group: #group, capabilities: #capabilities,
            tcp: #tcp, udp: #udp, after: #after, slots: &[#(#slots),*],
        }
    }
}

fn slot(name: &str, Field { keys, kind, delivery }: &Field) -> TokenStream {
    let (path, text) = (kind.and_then(|key| keys.value(key)), delivery.and_then(|key| keys.value(key)));
    let (read_only, is_file, is_separate) = (keys.has("read_only"), keys.has("file"), keys.has("separate"));
    let kind = match *kind {
        None => quote!(Value),
        Some("mount") => quote!(Mount { target: #path, read_only: #read_only, is_file: #is_file }),
        Some("image") => quote!(Image),
        Some("source") => quote!(Source),
        Some(_) => quote!(File(#path)),
    };
    let delivery = match *delivery {
        None => quote!(Nothing),
        Some("flag") => quote!(Flag { name: #text, is_separate: #is_separate }),
        Some("env") => quote!(Variable(#text)),
        Some(_) => quote!(Argument),
    };
    quote!(__dsl::daemon::Slot { name: #name, kind: __dsl::daemon::Kind::#kind, delivery: __dsl::daemon::Delivery::#delivery })
}

/// The calls that hand over one field's value. An error in one points at the field's type.
fn describe(at: usize, member: &Member<'_>, Field { keys, kind, delivery }: &Field) -> TokenStream {
    let (ident, ty) = (member.ident, member.ty);
    let (this, to) = (quote!(self), quote!(_to));
    let call = |method: &str, more: Option<&TokenStream>| {
        let (method, more) = (format_ident!("{method}", span = ty.span()), more.into_iter());
        quote_spanned!(ty.span()=> #to.#method::<#ty>(#at, &#this.#ident #(, #more)*);)
    };
    let value = match (*kind, *delivery) {
        (Some(kind), _) => Some(call(kind, None)),
        (None, None) => None,
        (None, Some(_)) if keys.has("join") => Some(call("joined", keys.value("join"))),
        (None, Some("env")) => Some(call("single", None)),
        (None, Some(_)) => Some(call("repeated", None)),
    };
    let ports = ["tcp", "udp"].into_iter().filter(|key| keys.has(key)).map(|key| call(key, None));
    value.into_iter().chain(ports).collect()
}

/// The clauses of the daemon as a unit, as a static pod and as a DaemonSet.
fn clauses(keys: &Keys) -> TokenStream {
    let needs = keys.values("needs");
    let forms = ["Unit", "StaticPod", "DaemonSet"].map(|form| {
        let form = format_ident!("{form}");
        let own = ["is_alone", "can_run", "can_be_told"].map(|clause| format_ident!("{clause}"));
        quote!(&[#(__DECLARATION.#own(__dsl::daemon::Form::#form),)* #(__dsl::daemon::needs(#needs)),*])
    });
    quote!([#(#forms),*])
}

fn checks(input: &DeriveInput, keys: &Keys, fields: &[(&Member<'_>, &Field)]) -> TokenStream {
    let fault = |method: &str, at: Option<usize>, start: Span, end: Span| {
        let method = format_ident!("{method}_fault");
        check(quote!(__DECLARATION.#method(#at)), start, end)
    };
    let mut checks = fault("whole", None, input.ident.span(), input.ident.span());
    for key in ["name", "image", "program", "user", "group"] {
        checks.extend(keys.value(key).map(|value| fault(key, None, value.span(), value.span())));
    }
    for key in ["capabilities", "after", "tcp", "udp"] {
        checks.extend(keys.values(key).iter().enumerate().map(|(at, it)| fault(key, Some(at), it.span(), it.span())));
    }
    let of_fields = fields.iter().enumerate();
    checks.extend(of_fields.map(|(at, (member, _))| fault("field", Some(at), member.ident.span(), member.end())));
    checks
}
