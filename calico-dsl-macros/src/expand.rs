//! Expands the trait impls, and the `const` items in which the compiler judges each field.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Data, DeriveInput, Error, Generics, Path, parse_quote};

use crate::attribute::Options;
use crate::builder::{self, Omitted};
use crate::input::{self, Member};

pub fn node_role(input: &DeriveInput) -> TokenStream {
    let mut errors = Vec::new();
    let library = Options::parse(&input.attrs, "node_role", &mut errors).library();
    let Some(members) = input::fields(input, &mut errors) else { return report(errors) };
    let (ident, name) = (&input.ident, input.ident.to_string());
    let is_generic = !input.generics.params.is_empty();
    let (fields, collect) = (fields(input, &members), collect(input, &members));
    let generics = bounded(input, &members);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let checks = members.iter().enumerate().filter(|_| !is_generic).map(|(at, member)| {
        check(quote!(__dsl::role_field(&<#ident as __dsl::NodeRole>::__ROLE, #at)), member.ident.span(), member.end())
    });
    let items = quote! {
        #[automatically_derived]
        impl #impl_generics __dsl::NodeRole for #ident #type_generics #where_clause {
            const __ROLE: __dsl::Role = __dsl::Role { name: #name, fields: #fields, is_generic: #is_generic };
            #collect
        }
        #(#checks)*
    };
    with_builder(input, &members, &library, items, errors)
}

pub fn cluster(input: &DeriveInput) -> TokenStream {
    let mut errors = Vec::new();
    let options = Options::parse(&input.attrs, "cluster", &mut errors);
    if options.kubernetes.is_none() && errors.is_empty() {
        let message =
            "versions have no default; write `#[cluster(calico = \"3.32.1\", kubernetes = \"1.34.3\")]` with yours";
        errors.push(Error::new(input.ident.span(), message));
    }
    let Some(members) = input::fields(input, &mut errors) else { return report(errors) };
    let ident = &input.ident;
    let (fields, collect) = (fields(input, &members), collect(input, &members));
    let generics = bounded(input, &members);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();

    let stated = [(&options.calico, quote!(Calico)), (&options.kubernetes, quote!(Kubernetes))];
    let version_checks = stated.iter().filter_map(|(version, product)| {
        let span = version.as_ref()?.span();
        Some(check(quote!(__dsl::version(__dsl::Product::#product, #version)), span, span))
    });
    let [calico, kubernetes] = [&options.calico, &options.kubernetes].map(|version| match version {
        Some(version) => quote!(::core::option::Option::Some(#version)),
        None => quote!(::core::option::Option::None),
    });
    // A generic cluster has no single answer, so `plan()` alone judges it.
    let field_checks = (errors.is_empty() && input.generics.params.is_empty()).then(|| {
        let checks = members.iter().enumerate().map(|(at, member)| {
            check(quote!(__dsl::cluster_field(__FIELDS, #at, &__VERSIONS)), member.ident.span(), member.end())
        });
        quote! {
            const __FIELDS: &[__dsl::Field] = #fields;
            #(#checks)*
        }
    });
    let waived = options.waived.iter().flatten();
    let items = quote! {
        const __VERSIONS: ::core::option::Option<__dsl::ClusterAttribute> = __dsl::attribute(#calico, #kubernetes);
        #[automatically_derived]
        impl #impl_generics __dsl::Cluster for #ident #type_generics #where_clause {
            const __ATTRIBUTE: __dsl::ClusterAttribute = __dsl::completed(__VERSIONS, ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#ident)), &[#(#waived),*]);
            #collect
        }
        #(#version_checks)*
        #field_checks
    };
    with_builder(input, &members, &options.library(), items, errors)
}

pub fn component(input: &DeriveInput) -> TokenStream {
    let mut errors = Vec::new();
    let library = Options::parse(&input.attrs, "component", &mut errors).library();
    if matches!(input.data, Data::Struct(_)) {
        return bundle(input, &library, errors);
    }
    let members = input::variants(input, &mut errors);
    let ident = &input.ident;
    let generics = bounded(input, &members);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let (variants, types): (Vec<_>, Vec<_>) = members.iter().map(|member| (member.ident, member.ty)).unzip();
    // After a mistake the impl is still there, so that its users add no errors of their own.
    let rest = (!errors.is_empty()).then(|| quote!(_ => {}));
    let items = quote! {
        #[automatically_derived]
        impl #impl_generics __dsl::Component for #ident #type_generics #where_clause {
            const FACTS: __dsl::Facts = __dsl::Facts::__one_of(&[#(&<#types as __dsl::Component>::FACTS),*]);

            fn __collect<'__a>(&'__a self, site: __dsl::Site, parts: &mut __dsl::Parts<'__a>) {
                match self {
                    #(Self::#variants(inner) => <#types as __dsl::Component>::__collect(inner, site, parts),)*
                    #rest
                }
            }
        }
    };
    scoped(&library, items, errors)
}

fn bundle(input: &DeriveInput, library: &Path, mut errors: Vec<Error>) -> TokenStream {
    let Some(members) = input::fields(input, &mut errors) else { return report(errors) };
    let (ident, fields, calls) = (&input.ident, fields(input, &members), collect_calls(input, &members));
    let generics = bounded(input, &members);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let items = quote! {
        #[automatically_derived]
        impl #impl_generics __dsl::Component for #ident #type_generics #where_clause {
            const FACTS: __dsl::Facts = __dsl::Facts::__bundle(#fields);

            fn __collect<'__a>(&'__a self, site: __dsl::Site, parts: &mut __dsl::Parts<'__a>) {
                parts.within(site, |_parts| { #calls });
            }
        }
    };
    with_builder(input, &members, library, items, errors)
}

fn with_builder(
    input: &DeriveInput,
    members: &[Member<'_>],
    library: &Path,
    items: TokenStream,
    errors: Vec<Error>,
) -> TokenStream {
    let (declaration, impls) = builder::expand(input, members, &vec![Omitted::Component; members.len()], library);
    let scoped = scoped(library, quote!(#impls #items), errors);
    quote!(#declaration #scoped)
}

pub fn scoped(library: &Path, items: TokenStream, errors: Vec<Error>) -> TokenStream {
    let errors = report(errors);
    quote! {
        #errors
        // A public struct may have fields of private types, which its setters then name.
        #[allow(private_interfaces, private_bounds)]
        const _: () = {
            use #library::__private as __dsl;
            #items
        };
    }
}

pub fn report(errors: Vec<Error>) -> TokenStream {
    errors.iter().map(Error::to_compile_error).collect()
}

fn bounded(input: &DeriveInput, members: &[Member<'_>]) -> Generics {
    let mut generics = input.generics.clone();
    if !generics.params.is_empty() {
        let predicates = &mut generics.make_where_clause().predicates;
        for Member { ty, .. } in members {
            predicates.push(parse_quote!(#ty: __dsl::Component));
        }
    }
    generics
}

pub fn qualified(input: &DeriveInput, member: &Member<'_>) -> String {
    format!("{}.{}", input.ident, member.name())
}

fn fields(input: &DeriveInput, members: &[Member<'_>]) -> TokenStream {
    let fields = members.iter().map(|member| {
        let (name, ty) = (qualified(input, member), member.ty);
        quote!(__dsl::Field { name: #name, facts: &<#ty as __dsl::Component>::FACTS })
    });
    quote!(&[#(#fields),*])
}

fn collect(input: &DeriveInput, members: &[Member<'_>]) -> TokenStream {
    let calls = collect_calls(input, members);
    quote! {
        fn __collect<'__a>(&'__a self, _parts: &mut __dsl::Parts<'__a>) {
            #calls
        }
    }
}

fn collect_calls(input: &DeriveInput, members: &[Member<'_>]) -> TokenStream {
    let file = input.ident.span().unwrap().file();
    let calls = members.iter().map(|member| {
        let (name, ty, ident) = (qualified(input, member), member.ty, member.ident);
        let line = Literal::usize_unsuffixed(ident.span().unwrap().line());
        let site = quote!(__dsl::Site { name: #name, file: #file, line: #line });
        quote!(<#ty as __dsl::Component>::__collect(&self.#ident, #site, _parts);)
    });
    calls.collect()
}

/// A `const` item that fails with the verdict's message, underlining from `start` to `end`.
pub fn check(verdict: TokenStream, start: Span, end: Span) -> TokenStream {
    let message = quote!(__message);
    let panic = quote_spanned!(start=> ::core::panic!);
    let arguments = quote_spanned!(end=> ("{}", #message.as_str()));
    quote! {
        const _: () = if let ::core::option::Option::Some(#message) = #verdict {
            #panic #arguments
        };
    }
}
