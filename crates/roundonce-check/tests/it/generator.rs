use roundonce_check::random_program;
use roundonce_ir::{Mnemonic, Module, Op, verify};
use std::collections::HashSet;

#[test]
fn programs_are_well_formed_read_back_and_use_everything() {
    let stem = |name: String| name.split('.').next().unwrap().to_owned();
    let mut seen = HashSet::new();
    for seed in 0..400 {
        let module = random_program(seed);
        let text = module.to_string();
        verify(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        assert_eq!(text.parse::<Module>().unwrap().to_string(), text, "seed {seed}");
        module.kernel.body.walk(&mut |inst| _ = seen.insert(stem(Mnemonic(inst.kind).to_string())));
    }
    let others = ["if", "loop", "call", "lookup"].map(String::from);
    for name in Op::all().iter().map(|op| stem(op.to_string())).chain(others) {
        assert!(seen.contains(&name), "no program has {name}");
    }
}
