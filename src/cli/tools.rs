//! The commands that take no spec.

use clap::{CommandFactory, Subcommand};

use super::arguments::CommandLine;
use super::console::Console;
use super::import::Import;
use super::starter::Starter;
use crate::diagnostic::Diagnostic;

#[derive(Subcommand)]
pub enum Tool {
    /// Write a starter spec that runs at once, with any data that it needs
    #[command(after_help = "Examples:\n  ebmc new hopfield\n  ebmc new rbm my-project")]
    New(Starter),
    /// Print a spec that solves a Max-Cut, QUBO or Ising file
    #[command(
        after_help = "Examples:\n  ebmc import G1.txt > g1.ebm\n  ebmc import profits.qubo --maximize > profits.ebm"
    )]
    Import(Import),
    /// Print a shell's completions
    #[command(after_help = "Example:\n  ebmc completions bash > ~/.local/share/bash-completion/completions/ebmc")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  ebmc man > ~/.local/share/man/man1/ebmc.1")]
    Man,
}

impl Tool {
    /// Gives what to print.
    pub fn run(&self, console: &Console) -> Result<String, Diagnostic> {
        let mut bytes = Vec::new();
        match self {
            Self::New(starter) => return starter.write(),
            Self::Import(import) => return import.spec(console),
            Self::Completions { shell } => {
                clap_complete::generate(*shell, &mut CommandLine::command(), "ebmc", &mut bytes)
            }
            Self::Man => manual(&mut bytes).expect("memory takes it"),
        }
        Ok(String::from_utf8(bytes).expect("both are text"))
    }
}

/// One page, with a section for each command's flags.
fn manual(out: &mut Vec<u8>) -> std::io::Result<()> {
    let mut command = CommandLine::command().disable_help_subcommand(true);
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_extra_section(out)?;
    for inner in command.get_subcommands() {
        let (part, mut text) = (clap_mangen::Man::new(inner.clone()), Vec::new());
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace(".SH ", ".SS ");
        out.extend(format!(".SH \"EBMC {}\"\n{text}", inner.get_name().to_uppercase()).bytes());
    }
    Ok(())
}
