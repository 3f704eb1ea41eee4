//! Parses `#[cluster(..)]`, `#[node_role(..)]` and `#[component(..)]`.

use syn::meta::ParseNestedMeta;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, LitStr, Path, Result, Token, bracketed, parse_quote};

#[derive(Default)]
pub struct Options {
    library: Option<Path>,
    pub calico: Option<LitStr>,
    pub kubernetes: Option<LitStr>,
    pub waived: Option<Vec<LitStr>>,
}

impl Options {
    /// Reads the attributes called `name`, and adds every mistake in them to `errors`.
    pub fn parse(attributes: &[Attribute], name: &str, errors: &mut Vec<Error>) -> Self {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
            errors.extend(attribute.parse_nested_meta(|meta| options.read(&meta, name == "cluster")).err());
        }
        options
    }

    pub fn library(&self) -> Path {
        self.library.clone().unwrap_or_else(|| parse_quote!(::calico_dsl))
    }

    fn read(&mut self, meta: &ParseNestedMeta<'_>, is_cluster: bool) -> Result<()> {
        let key = meta.path.get_ident().map(ToString::to_string).unwrap_or_default();
        let text = || {
            let value = meta.value()?;
            value.parse::<LitStr>().map_err(|error| Error::new(error.span(), format!("write `{key}` in quotes")))
        };
        let was_set = match key.as_str() {
            "crate" => self.library.replace(text()?.parse()?).is_some(),
            "calico" if is_cluster => self.calico.replace(text()?).is_some(),
            "kubernetes" if is_cluster => self.kubernetes.replace(text()?).is_some(),
            "waive" if is_cluster => {
                let (value, list);
                value = meta.value()?;
                bracketed!(list in value);
                let codes = Punctuated::<LitStr, Token![,]>::parse_terminated(&list)?;
                self.waived.replace(codes.into_iter().collect()).is_some()
            }
            _ if is_cluster => return Err(meta.error("unknown key; write `calico`, `kubernetes`, `waive` or `crate`")),
            _ => return Err(meta.error("the only key here is `crate`; versions belong in `#[cluster(..)]`")),
        };
        if was_set { Err(meta.error(format_args!("`{key}` is given twice; keep one"))) } else { Ok(()) }
    }
}
