//! Formatting keeps a spec's syntax tree and its comments, and a second pass changes nothing.

use ebmc_language::syntax::{format, parse};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;

use super::config;

type Words = Vec<&'static str>;

/// Keywords are among them, since none is reserved.
const NAMES: &[&str] =
    &["x", "i", "température", "for", "not", "on", "data", "energy", "a_name_that_takes_up_a_good_part_of_a_line"];
const NUMBERS: &[&str] = &["1", "0.5", ".5", "2.", "1e-3", "10_000", "inf", "?", "0.123456789012345"];
const LOOP_NAMES: &[&[&str]] = &[&["i"], &["i", ",", "j"], &["(", "i", ",", "j", ")"]];
const OPERATORS: &[&str] = &["+", "-", "*", "/", "%", "^", "==", "<=", "<", "and", "or"];

fn word(choices: &'static [&'static str]) -> impl Strategy<Value = Words> + Clone {
    select(choices).prop_map(|word| vec![word])
}

fn bracketed([opener, closer]: [&'static str; 2], items: Vec<Words>, has_comma: bool) -> Words {
    let comma = Vec::from_iter((has_comma && !items.is_empty()).then_some(","));
    [vec![opener], items.join(&","), comma, vec![closer]].concat()
}

fn expression() -> impl Strategy<Value = Words> {
    let numbers = (prop::collection::vec(word(NUMBERS), 0..40), any::<bool>());
    let leaf = prop_oneof![
        4 => word(NAMES),
        4 => word(NUMBERS),
        1 => word(&["true", "\"a # b, (\"", "\"é 😀\""]),
        1 => numbers.prop_map(|(items, comma)| bracketed(["[", "]"], items, comma)),
    ];
    leaf.prop_recursive(5, 60, 4, |inner| {
        let with_loop = (inner.clone(), select(LOOP_NAMES), inner.clone())
            .prop_map(|(body, names, items)| [&body[..], &["for"], names, &["in"], &items, &["if", "i"]].concat());
        let named =
            |mark| (word(NAMES), inner.clone()).prop_map(move |(name, value)| [name, vec![mark], value].concat());
        let some = |item: BoxedStrategy<Words>, brackets| {
            (prop::collection::vec(item, 0..4), any::<bool>())
                .prop_map(move |(items, comma)| bracketed(brackets, items, comma))
        };
        let argument = prop_oneof![inner.clone(), named("="), with_loop.clone()].boxed();
        let callee = word(NAMES).prop_filter("`not (` is the operator", |name| name != &["not"]);
        let subscripts = prop::collection::vec(prop_oneof![3 => inner.clone(), 1 => word(&[":"])], 1..3);
        prop_oneof![
            4 => (inner.clone(), word(OPERATORS), inner.clone()).prop_map(|(a, operator, b)| [a, operator, b].concat()),
            1 => (word(&["-", "+"]), inner.clone()).prop_map(|(sign, operand)| [sign, operand].concat()),
            1 => inner.clone().prop_map(|inner| [vec!["(", "not", "("], inner, vec![")", ")"]].concat()),
            4 => (callee, some(argument, ["(", ")"])).prop_map(|(name, arguments)| [name, arguments].concat()),
            1 => subscripts.prop_map(|subscripts| [vec!["x"], bracketed(["[", "]"], subscripts, false)].concat()),
            1 => some(inner.clone(), ["[", "]"]),
            1 => some(named(":").boxed(), ["{", "}"]),
            1 => with_loop.prop_map(|inner| bracketed(["[", "]"], vec![inner], false)),
        ]
    })
}

fn statement() -> impl Strategy<Value = Words> {
    let forms: &[[&[&str]; 2]] = &[
        [&["param", "for", "="], &[]],
        [&["energy", "="], &[]],
        [&["measure", "m", "="], &["for", "i", ",", "j", "in", "g"]],
        [&["units", "h", ":", "hidden", "categorical", "(", "3", ")", "[", "2", ","], &[",", "]"]],
        [&["learn", "a", "=", "pcd", "(", "k", "=", "2", ")", "on"], &[]],
        [&["simulate", "gibbs", "("], &[")"]],
    ];
    (select(forms), prop::collection::vec(expression(), 1..6))
        .prop_map(|([before, after], terms)| [before, &terms.join(&"+"), after].concat())
}

/// Lays out the statements at random, and gives the comments that it put in.
fn spec() -> impl Strategy<Value = (String, Vec<String>)> {
    let gaps = prop_oneof![Just(0), Just(12), Just(400)]
        .prop_flat_map(|plain: usize| prop::collection::vec(0..8 + plain, 1..200));
    (prop::collection::vec(statement(), 1..4), gaps).prop_map(|(statements, gaps)| {
        let (mut text, mut comments, mut gaps) = (String::new(), Vec::new(), gaps.into_iter().cycle());
        let mut comment = || {
            comments.push(format!("#é \" ( {}", comments.len()));
            format!("{} \n", comments[comments.len() - 1])
        };
        for words in statements {
            let mut depth = 0;
            for word in words {
                let would_join = [text.chars().last(), word.chars().next()]
                    .iter()
                    .all(|mark| mark.is_some_and(|mark| mark.is_alphanumeric() || "._".contains(mark)));
                text += &match (gaps.next().unwrap(), depth) {
                    (0, 1..) => "\n".into(),
                    (1, 1..) => comment(),
                    (2, 1..) => format!("\n\n\t{}{}", comment(), comment()),
                    (3, _) => " \t\u{a0}".into(),
                    (gap, _) => if would_join || gap % 2 == 0 { " " } else { "" }.into(),
                };
                text += word;
                depth += i32::from("([{".contains(word)) - i32::from(")]}".contains(word));
            }
            text += &match gaps.next().unwrap() % 4 {
                0 => "\n".into(),
                1 => comment(),
                2 => format!("\n \n\n  {}", comment()),
                _ => "\n\n".into(),
            };
        }
        (text, comments)
    })
}

/// The syntax trees without their spans. `None` if there is a syntax error.
fn meaning(text: &str) -> Option<String> {
    let (statements, errors) = parse(text);
    let printed = format!("{statements:?}");
    let parts = printed.split("Span {").enumerate();
    errors
        .is_empty()
        .then(|| parts.map(|(index, part)| if index == 0 { part } else { part.split_once('}').unwrap().1 }).collect())
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn formatting_keeps_the_meaning_and_the_comments_and_is_stable((text, comments) in spec()) {
        let formatted = format(&text);
        prop_assert_eq!(formatted.is_some(), meaning(&text).is_some(), "{}", text);
        if let Some(formatted) = formatted {
            prop_assert_eq!(meaning(&formatted), meaning(&text), "{}", formatted);
            let kept: Vec<&str> = formatted.lines().filter_map(|line| Some(line[line.find("#é")?..].trim_end())).collect();
            prop_assert_eq!(kept, comments, "{}", formatted);
            prop_assert_eq!(format(&formatted), Some(formatted));
        }
    }

    #[test]
    fn spacing_does_not_decide_the_layout(words in statement()) {
        let [narrow, wide] = [" ", " \t  "].map(|gap| format(&words.join(gap)));
        // A statement with an argument named `energy` may be left as it is.
        prop_assert!(narrow == wide || words[1..].windows(2).any(|pair| pair == ["energy", "="]));
    }
}

/// Otherwise the law above would hold by testing nothing.
#[test]
fn most_of_the_generated_specs_parse_and_many_have_a_long_line() {
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let texts: Vec<String> = (0..200).map(|_| spec().new_tree(&mut runner).unwrap().current().0).collect();
    let sound = texts.iter().filter(|text| meaning(text).is_some());
    assert!(sound.clone().count() > 150);
    assert!(sound.filter(|text| text.lines().any(|line| line.len() > 120)).count() > 40);
}
