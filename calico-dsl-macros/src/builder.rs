//! Expands the builder: one type parameter for each field, which says whether it is set.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{DeriveInput, GenericParam, Ident, Path};

use crate::input::Member;

/// What `build()` takes for a field that was not set.
#[derive(Clone)]
pub enum Omitted {
    /// The default of a component that may be left out.
    Component,
    /// The value of a daemon's field that says nothing.
    Blank,
    /// This expression.
    Value(TokenStream),
}

/// The builder's struct, which stands beside the user's, and its impls, which stand in a `const _`.
pub fn expand(
    input: &DeriveInput,
    members: &[Member<'_>],
    omitted: &[Omitted],
    library: &Path,
) -> (TokenStream, TokenStream) {
    let (name, visibility) = (&input.ident, &input.vis);
    let builder = format_ident!("{name}Builder", span = Span::call_site());
    let (_, type_generics, where_clause) = input.generics.split_for_impl();
    let (parameters, arguments): (Vec<_>, Vec<_>) = input.generics.params.iter().map(parameter).unzip();
    let states: Vec<_> = (0..members.len()).map(|at| format_ident!("__S{at}")).collect();
    let idents: Vec<_> = members.iter().map(|member| member.ident).collect();
    let slots: Vec<_> = (0..members.len()).map(|at| format_ident!("s{at}")).collect();
    let types: Vec<_> = members.iter().map(|member| member.ty).collect();
    let unset = omitted.iter().map(|omitted| match omitted {
        Omitted::Component => quote!(Unset),
        Omitted::Blank | Omitted::Value(_) => quote!(Blank),
    });
    let unset: Vec<_> = unset.collect();

    let doc = format!("The builder of `{name}`.");
    let declaration = quote! {
        #[doc = #doc]
        #[must_use = "a builder does nothing until `build()` is called"]
        #[derive(::core::fmt::Debug)]
        #visibility struct #builder<#(#parameters,)* #(#states = #library::__private::#unset),*> #where_clause {
            #(#slots: #states,)*
            built: ::core::marker::PhantomData<fn() -> #name #type_generics>,
        }
    };

    // A trait for each field is what lets the compiler's message name the field.
    let is_set: Vec<_> = (0..members.len()).map(|at| format_ident!("__IsSet{at}")).collect();
    let is_unset: Vec<_> = (0..members.len()).map(|at| format_ident!("__IsUnset{at}")).collect();
    let traits = members.iter().enumerate().map(|(at, member)| {
        let (is_set, is_unset, unset) = (&is_set[at], &is_unset[at], &unset[at]);
        let field = member.name();
        let (missing, call) = (format!("the field `{field}` is not set"), format!("call `.{field}(..)` before this"));
        let twice = format!("the field `{field}` is set twice");
        quote! {
            #[diagnostic::on_unimplemented(message = #missing, label = #call)]
            pub trait #is_set<T>: __dsl::Resolve<T> {}
            #[diagnostic::do_not_recommend]
            impl<T, S: __dsl::Resolve<T>> #is_set<T> for S {}
            #[diagnostic::on_unimplemented(message = #twice, label = "remove one of the two calls")]
            pub trait #is_unset {}
            #[diagnostic::do_not_recommend]
            impl #is_unset for __dsl::#unset {}
        }
    });

    let setters = members.iter().enumerate().filter(|(_, member)| member.name() != "build").map(|(at, member)| {
        let Member { ident, ty, attributes } = member;
        let docs: Vec<_> = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).collect();
        let (state, is_unset) = (&states[at], &is_unset[at]);
        let next = states.iter().map(|each| if each == state { quote!(__dsl::Set<#ty>) } else { quote!(#each) });
        let values = slots
            .iter()
            .enumerate()
            .map(|(each, slot)| if each == at { quote!(__dsl::Set(value)) } else { quote!(self.#slot) });
        let summary = docs.is_empty().then(|| format!("Sets `{}`.", member.name())).into_iter();
        quote! {
            #(#[doc = #summary])*
            #(#docs)*
            pub fn #ident(self, value: #ty) -> #builder<#(#arguments,)* #(#next),*>
            where
                #state: #is_unset,
            {
                #builder { #(#slots: #values,)* built: self.built }
            }
        }
    });

    let resolving = omitted.iter().zip(slots.iter().zip(&is_set)).map(|(omitted, (slot, is_set))| match omitted {
        Omitted::Value(value) => (quote!(__dsl::OrElse), quote!(__dsl::OrElse::or_else(self.#slot, || #value))),
        Omitted::Component | Omitted::Blank => (quote!(#is_set), quote!(__dsl::Resolve::resolve(self.#slot))),
    });
    let (bounds, resolved): (Vec<_>, Vec<_>) = resolving.unzip();

    let impls = quote! {
        #(#traits)*

        impl<#(#parameters),*> #name #type_generics #where_clause {
            /// A builder with a method for each field.
            pub fn builder() -> #builder<#(#arguments),*> {
                #builder { #(#slots: __dsl::#unset,)* built: ::core::marker::PhantomData }
            }
        }

        impl<#(#parameters,)* #(#states),*> #builder<#(#arguments,)* #(#states),*> #where_clause {
            #(#setters)*

            /// The finished value. A field that has a default may have been left out.
            pub fn build(self) -> #name #type_generics
            where
                #(#states: #bounds<#types>,)*
            {
                #name { #(#idents: #resolved,)* }
            }
        }
    };
    (declaration, impls)
}

/// A generic parameter as an impl declares it, without its default, and as an argument.
fn parameter(parameter: &GenericParam) -> (TokenStream, TokenStream) {
    let plain = |ident: &Ident| quote!(#ident);
    match parameter {
        GenericParam::Type(each) => {
            let (ident, bounds) = (&each.ident, &each.bounds);
            (quote!(#ident: #bounds), plain(ident))
        }
        GenericParam::Const(each) => {
            let (ident, ty) = (&each.ident, &each.ty);
            (quote!(const #ident: #ty), plain(ident))
        }
        GenericParam::Lifetime(each) => {
            let lifetime = &each.lifetime;
            (quote!(#each), quote!(#lifetime))
        }
    }
}
