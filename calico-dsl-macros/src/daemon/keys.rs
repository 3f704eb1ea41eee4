//! Reads the keys of `#[daemon(..)]` by the form of their values.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::meta::ParseNestedMeta;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Attribute, Error, LitStr, Result, Token, bracketed, token};

/// What follows a key.
#[derive(Clone, Copy)]
pub enum Form {
    Nothing,
    Text,
    Expression,
    /// A list of texts, or one.
    Texts,
    /// A list of expressions, or one.
    Expressions,
}

/// The keys that were given, each with where it stands and its values.
pub struct Keys(Vec<(&'static str, Span, Vec<TokenStream>)>);

/// The keys of a struct or of a field.
pub type Table = &'static [(&'static str, Form)];

impl Keys {
    /// Adds every mistake to `errors`. `elsewhere` has the keys of the other place, with that place's name.
    pub fn parse(attributes: &[Attribute], table: Table, elsewhere: (Table, &str), errors: &mut Vec<Error>) -> Self {
        let mut keys = Self(Vec::new());
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("daemon")) {
            errors.extend(attribute.parse_nested_meta(|meta| keys.read(&meta, table, elsewhere)).err());
        }
        keys
    }

    fn read(&mut self, meta: &ParseNestedMeta<'_>, table: Table, (other, place): (Table, &str)) -> Result<()> {
        let written = meta.path.get_ident().map(ToString::to_string).unwrap_or_default();
        let Some(&(key, form)) = table.iter().find(|(key, _)| *key == written) else {
            if other.iter().any(|(key, _)| *key == written) {
                return Err(meta.error(format_args!("`{written}` belongs on {place}")));
            }
            let known: Vec<_> = table.iter().map(|(key, _)| *key).collect();
            return Err(meta.error(format_args!("unknown key; write one of `{}`", known.join("`, `"))));
        };
        if self.has(key) {
            return Err(meta.error(format_args!("`{key}` is given twice; keep one")));
        }
        let values = match (form, meta.input.peek(Token![=])) {
            (Form::Nothing, false) => Vec::new(),
            (Form::Nothing, true) => return Err(meta.error(format_args!("write `{key}` alone, or leave it out"))),
            (_, false) => return Err(meta.error(format_args!("write `{key} = ` and a value"))),
            (Form::Texts | Form::Expressions, true) => list(meta.value()?)?,
            (Form::Text | Form::Expression, true) => vec![expression(meta.value()?)?],
        };
        for value in values.iter().filter(|_| matches!(form, Form::Text | Form::Texts)) {
            syn::parse2::<LitStr>(value.clone())
                .map_err(|_| Error::new_spanned(value, format!("write `{key}` in quotes")))?;
        }
        self.0.push((key, meta.path.span(), values));
        Ok(())
    }

    pub fn has(&self, key: &str) -> bool {
        self.span(key).is_some()
    }

    pub fn span(&self, key: &str) -> Option<Span> {
        self.0.iter().find(|(known, ..)| *known == key).map(|(_, span, _)| *span)
    }

    pub fn values(&self, key: &str) -> &[TokenStream] {
        self.0.iter().find(|(known, ..)| *known == key).map_or(&[], |(.., values)| values)
    }

    pub fn value(&self, key: &str) -> Option<&TokenStream> {
        self.values(key).first()
    }

    /// The one of these keys that is given. A second one is an error.
    pub fn one_of(&self, keys: &[&str]) -> Result<Option<&'static str>> {
        let mut given = self.0.iter().filter(|(key, ..)| keys.contains(key));
        match (given.next(), given.next()) {
            (Some((first, ..)), Some((second, span, _))) => {
                Err(Error::new(*span, format!("`{first}` and `{second}` exclude each other; keep one")))
            }
            (first, _) => Ok(first.map(|(key, ..)| *key)),
        }
    }
}

/// The tokens up to the next comma. The compiler parses them where they are used.
fn expression(input: ParseStream<'_>) -> Result<TokenStream> {
    let mut tokens = vec![input.parse::<TokenTree>()?];
    while !input.is_empty() && !input.peek(Token![,]) {
        tokens.push(input.parse()?);
    }
    Ok(tokens.into_iter().collect())
}

fn list(input: ParseStream<'_>) -> Result<Vec<TokenStream>> {
    if !input.peek(token::Bracket) {
        return Ok(vec![expression(input)?]);
    }
    let items;
    bracketed!(items in input);
    Ok(items.parse_terminated(expression, Token![,])?.into_iter().collect())
}
