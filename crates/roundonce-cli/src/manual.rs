//! `roundonce completions` and `roundonce man`, made from the definitions of the options.

use crate::common::report;
use crate::{Cli, Status};
use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

const EXIT_STATUS: &str = ".SH \"EXIT STATUS\"\n0 on success, 1 if \\fBdiff\\fR or \\fBcheck\\fR \
    finds a difference, and 2 for a mistake in the call or the input.\n";

pub fn completions(shell: Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "roundonce", &mut script);
    report::print(script).map(|()| Status::Success)
}

/// One page, with a section for each subcommand.
pub fn man() -> Result<Status> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let (whole, mut page) = (Man::new(command.clone()), Vec::new());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        let (part, mut text) = (Man::new(subcommand.clone()), Vec::new());
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        page.extend(
            format!(".SH \"ROUNDONCE {}\"\n", subcommand.get_name().to_uppercase()).bytes(),
        );
        // The sections of what would be its own page become paragraphs.
        for line in String::from_utf8(text)?.lines() {
            page.extend(if line.starts_with(".SH") { ".PP" } else { line }.bytes().chain(*b"\n"));
        }
    }
    page.extend(EXIT_STATUS.bytes());
    report::print(page).map(|()| Status::Success)
}
