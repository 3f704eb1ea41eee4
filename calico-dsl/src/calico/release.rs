pub(crate) const fn unsupported(
    _: crate::value::Product,
    _: crate::value::Version,
) -> Option<&'static crate::rule::Rule> {
    None
}
