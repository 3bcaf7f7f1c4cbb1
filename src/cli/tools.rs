//! The commands that take no spec.

use clap::CommandFactory;
use ebmc_core::diagnostic::Diagnostic;

use super::arguments::{CommandLine, Tool};
use super::console::Console;

/// Returns what to print.
pub fn run(tool: &Tool, console: &Console) -> Result<String, Diagnostic> {
    let mut bytes = Vec::new();
    match tool {
        Tool::New(template) => return template.write(),
        Tool::Import(file) => return super::import::spec(file, console),
        Tool::Help { name } => return Ok(super::help::text(name.as_deref())),
        Tool::Completions { shell } => clap_complete::generate(*shell, &mut CommandLine::command(), "ebmc", &mut bytes),
        Tool::Man => manual(&mut bytes).expect("writing to memory cannot fail"),
    }
    Ok(String::from_utf8(bytes).expect("both are text"))
}

/// One page, with a section for each command's flags.
fn manual(out: &mut Vec<u8>) -> std::io::Result<()> {
    let mut command = CommandLine::command();
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_extra_section(out)?;
    for inner in command.get_subcommands() {
        let part = clap_mangen::Man::new(inner.clone());
        let mut text = Vec::new();
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace(".SH ", ".SS ");
        out.extend(format!(".SH \"EBMC {}\"\n{text}", inner.get_name().to_uppercase()).bytes());
    }
    Ok(())
}
