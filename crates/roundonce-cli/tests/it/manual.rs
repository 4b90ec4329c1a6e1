use crate::support::*;

/// Each subcommand that `--help` lists, with the long options that its own help lists.
fn subcommands(folder: &Folder) -> Vec<(String, Vec<String>)> {
    let help = folder.run(&["--help"]).ok();
    let lines = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let names = lines.map_while(|line| line.split_whitespace().next());
    let with_options = |name: &str| {
        let help = folder.run(&[name, "--help"]).ok();
        let lines = help.lines().filter(|line| line.trim_start().starts_with('-'));
        let options =
            lines.filter_map(|line| line.split_once("--")?.1.split([' ', '=', '[']).next());
        (name.to_owned(), options.map(String::from).collect::<Vec<_>>())
    };
    let all: Vec<_> = names.filter(|&name| name != "help").map(with_options).collect();
    assert!(all.iter().any(|(name, options)| name == "diff" && options.contains(&"rtol".into())));
    all
}

#[test]
fn the_man_page_has_every_option_under_its_subcommand() {
    let folder = Folder::new();
    let page = folder.run(&["man"]).ok().replace("\\-", "-");
    assert_eq!(page.matches(".TH roundonce 1").count(), 1);
    for (name, options) in subcommands(&folder) {
        let title = format!("\"ROUNDONCE {}\"", name.to_uppercase());
        let section = page.split(".SH ").find(|it| it.starts_with(&title)).unwrap();
        for option in options {
            assert!(section.contains(&format!("\\fB--{option}\\fR")), "{name} --{option}");
        }
    }
}

#[test]
fn each_shell_completes_every_option() {
    let folder = Folder::new();
    let all = subcommands(&folder);
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = folder.run(&["completions", shell]).ok();
        let dashes = if shell == "fish" { "-l " } else { "--" };
        for option in all.iter().flat_map(|(_, options)| options) {
            assert!(script.contains(&format!("{dashes}{option}")), "{shell} {option}");
        }
    }
    folder.run(&["completions", "csh"]).refused(&["bash"]);
}
