//! The derive that `roundonce::dsl` exports as `Struct`.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

use proc_macro::{Delimiter, Group, Ident, TokenStream, TokenTree};

/// Makes a struct with named fields an element of kernels.
#[proc_macro_derive(Struct)]
pub fn derive_struct(item: TokenStream) -> TokenStream {
    // A macro by example does the rest. All that it cannot do is make up a name.
    let mut after_keyword =
        item.clone().into_iter().skip_while(|token| token.to_string() != "struct").skip(1);
    let fields = after_keyword.next().map(|name| {
        TokenTree::from(Ident::new(
            &format!("{}Fields", name.to_string().trim_start_matches("r#")),
            name.span(),
        ))
    });
    let arguments = Group::new(Delimiter::Brace, fields.into_iter().chain(item).collect());
    let path: TokenStream = "::roundonce::derive_struct!".parse().expect("it is a path");
    path.into_iter().chain([arguments.into()]).collect()
}
