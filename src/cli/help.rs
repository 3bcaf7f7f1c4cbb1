//! `ebmc help`: the built-ins, the statements and the commands.

use clap::CommandFactory;
use clap::error::ErrorKind;
use ebmc_core::wording::{closest, excerpt};
use ebmc_language::check::{Entry, without_links};
use ebmc_language::syntax::{KEYWORDS, Keyword};

use super::arguments::CommandLine;

const WIDTH: usize = 100;

/// A name may be of several things, as `exact` is. Ends the process if it is of none.
pub fn text(name: Option<&str>) -> String {
    let mut commands = CommandLine::command();
    commands.build();
    let Some(name) = name else { return format!("{}\n{}", commands.render_help(), index()) };
    let command = commands.find_subcommand_mut(name).map(|command| command.render_long_help().to_string());
    let parts =
        [Keyword::find(name).or(Keyword::find_inner(name)).map(statement), Entry::find(name).map(builtin), command];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        let message =
            format!("no built-in, statement or command is named {}; {}", excerpt(name), hint(name, &commands));
        clap::Error::raw(ErrorKind::InvalidValue, message + "\n").exit();
    }
    parts.join("\n")
}

fn hint(name: &str, commands: &clap::Command) -> String {
    let builtins = || Entry::all().map(|entry| entry.signature);
    let owners: Vec<&str> = builtins().filter(|it| it.parameter(name).is_some()).map(|it| it.name).collect();
    let words = builtins().map(|it| it.name).chain(KEYWORDS.map(|keyword| keyword.word));
    match closest(name, words.map(|word| word as &str).chain(commands.get_subcommands().map(clap::Command::get_name))) {
        _ if !owners.is_empty() => format!("it is an argument of {}", owners.join(", ")),
        Some(likely) => format!("did you mean `{likely}`?"),
        None => "`ebmc help` lists them all".into(),
    }
}

fn index() -> String {
    let entries: Vec<Entry> = Entry::all().collect();
    let category = |entries: &[Entry]| {
        let names: Vec<&str> = entries.iter().map(|entry| entry.signature.name).collect();
        format!("{}:\n{}", entries[0].category.title, paragraph(&names.join(", "), 2))
    };
    let categories: String = entries.chunk_by(|a, b| a.category.title == b.category.title).map(category).collect();
    let statements = paragraph(&KEYWORDS.map(|keyword| keyword.word).join(", "), 2);
    format!("`ebmc help NAME` also describes each word of the language.\n\nStatements:\n{statements}{categories}")
}

fn statement(Keyword { form, doc, examples, .. }: &Keyword) -> String {
    format!("{form}\n\n{}\n{}", paragraph(doc, 2), example(examples))
}

fn builtin(Entry { category, signature, .. }: Entry) -> String {
    let arguments = signature.parameters.iter().map(|parameter| {
        let name = paragraph(&format!("{}: {}", parameter.name, parameter.accepts.describe()), 2);
        name + &paragraph(&parameter.describe(), 6)
    });
    let arguments: String = arguments.collect();
    let heading = if arguments.is_empty() { "" } else { "\nArguments:\n" };
    let usage = signature.usage();
    let doc = paragraph(signature.doc, 2);
    format!("{usage} is {}.\n\n{doc}{heading}{arguments}\n{}", category.noun, example(signature.example))
}

fn example(statements: &[&str]) -> String {
    format!("Example:\n{}\n", textwrap::indent(&statements.join("\n"), "  "))
}

fn paragraph(markdown: &str, indent: usize) -> String {
    let indent = " ".repeat(indent);
    let options = textwrap::Options::new(WIDTH).initial_indent(&indent).subsequent_indent(&indent);
    textwrap::fill(&without_links(markdown), options) + "\n"
}
