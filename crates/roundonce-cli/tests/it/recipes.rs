//! The manual's recipes run as they stand.

use crate::support::Folder;
use std::fs;

#[test]
fn each_recipe_runs_on_the_samples() {
    let (folder, root) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    for model in ["base", "tuned", "lora"] {
        fs::create_dir(folder.path(model)).unwrap();
        for file in fs::read_dir(format!("{root}/samples/{model}")).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path(model).join(file.file_name())).unwrap();
        }
    }
    let manual = fs::read_to_string(format!("{root}/docs/recipes.md")).unwrap();
    let commands =
        Vec::from_iter(manual.lines().filter_map(|it| it.strip_prefix("    roundonce ")));
    assert_eq!(commands.len(), 13);
    for command in commands {
        // Every other piece is in quotes.
        let words = command.split('\'').enumerate().flat_map(|(index, piece)| match index % 2 {
            0 => piece.split_whitespace().collect(),
            _ => vec![piece],
        });
        let outcome = folder.run(&Vec::from_iter(words));
        assert_eq!(
            outcome.status,
            Some(command.starts_with("diff").into()),
            "{command}: {outcome:?}"
        );
    }
    assert_eq!(
        folder.names(),
        [
            "average", "base", "between", "both", "dare", "floats", "folded", "fp8", "lora",
            "partly", "ramp", "slerp", "small", "ties", "tuned"
        ]
    );
}
