//! The fields or variants of the user's type, validated.

use proc_macro2::Span;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Ident, Type};

/// A field of a struct, or a variant of an enum with the one value that it holds.
pub struct Member<'a> {
    pub ident: &'a Ident,
    pub ty: &'a Type,
    pub attributes: &'a [Attribute],
}

impl Member<'_> {
    pub fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    /// An error that starts at the name's span and ends at this one underlines the whole field.
    pub fn end(&self) -> Span {
        self.ty.to_token_stream().into_iter().last().map_or(self.ident.span(), |token| token.span())
    }
}

pub fn fields<'a>(input: &'a DeriveInput, errors: &mut Vec<Error>) -> Option<Vec<Member<'a>>> {
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => {
            errors.push(Error::new(input.ident.span(), "this derive needs a struct with named fields"));
            return None;
        }
    };
    let mut members = Vec::new();
    for field in fields {
        let member = Member { ident: field.ident.as_ref()?, ty: &field.ty, attributes: &field.attrs };
        if member.name() == "build" {
            errors
                .push(Error::new(member.ident.span(), "the builder has a method `build`; give the field another name"));
        }
        let is_ours =
            |attribute: &&Attribute| ["cluster", "node_role"].iter().any(|name| attribute.path().is_ident(name));
        let misplaced = field.attrs.iter().filter(is_ours);
        errors.extend(misplaced.map(|attribute| Error::new_spanned(attribute, "this attribute belongs on the struct")));
        members.push(member);
    }
    Some(members)
}

pub fn variants<'a>(input: &'a DeriveInput, errors: &mut Vec<Error>) -> Vec<Member<'a>> {
    let Data::Enum(data) = &input.data else {
        let message = "this derive is for a struct or an enum of components";
        errors.push(Error::new(input.ident.span(), message));
        return Vec::new();
    };
    if data.variants.is_empty() {
        errors.push(Error::new(input.ident.span(), "add a variant for each component to choose from"));
    }
    let mut members = Vec::new();
    for variant in &data.variants {
        match &variant.fields {
            Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                members.push(Member { ident: &variant.ident, ty: &fields.unnamed[0].ty, attributes: &[] });
            }
            _ => errors.push(Error::new_spanned(variant, "each variant holds one component, as in `Docker(Docker)`")),
        }
    }
    members
}
