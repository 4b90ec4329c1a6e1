//! Prints LLVM's assembly for the IR on standard input: `assembly TRIPLE CPU FEATURES`.

use roundonce_llvm::{Code, Machine};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [triple, cpu, features] = &args[..] else {
        return Err("usage: assembly TRIPLE CPU FEATURES < IR".into());
    };
    let module = std::io::read_to_string(std::io::stdin())?.parse()?;
    let code = Code::compile(&module, true, &Machine::new(triple, cpu, features)?);
    print!("{}", code.assembly("kernel")?);
    Ok(())
}
