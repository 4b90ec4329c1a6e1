//! Any text as an expression: parsed, typed and planned, or refused at a place within the text.
#![no_main]

use roundonce::{Arg, ArgType, Backend, Expr, Result, View};
use roundonce_fuzz::Choices;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choices, text)) = bytes.split_at_checked(8) else { return };
    let text = String::from_utf8_lossy(text);
    if let Err(error) = plan(&text, Choices(choices)) {
        assert!(!error.to_string().is_empty());
        assert!(error.span().is_none_or(|span| text.get(span).is_some()), "{error:?}");
    }
});

fn plan(text: &str, mut choices: Choices) -> Result<()> {
    let expr = Expr::parse(text)?;
    let options = choices.options().backend(Backend::Reference);
    let types: Vec<_> = expr.variables().map(|name| (name, choices.arg_type())).collect();
    let kernel = expr.compile(&types, &options)?;
    if let Ok((module, _)) = expr.module(&types, &roundonce::Options::new()) {
        roundonce_ir::verify(&module).unwrap();
    }
    let (mut args, mut shapes) = (Vec::new(), Vec::new());
    for &(_, ty) in &types {
        if let ArgType::Array(dtype) = ty {
            let shape = choices.pick::<&[usize]>(&[&[2, 3], &[3], &[], &[0], &[4, 1, 1]]);
            let strides = vec![0; shape.len()];
            args.push(Arg::from(View::from_strided_bytes(&[0; 8], 0, dtype, shape, &strides)?));
            shapes.push(shape);
        } else {
            args.push(choices.number(ty));
            shapes.push(&[]);
        }
    }
    for warning in kernel.warnings(&args)? {
        assert!(warning.span().is_none_or(|span| text.get(span).is_some()), "{warning:?}");
    }
    assert_eq!(kernel.result_shapes(&shapes)?.len(), expr.result_count());
    Ok(())
}
