//! Properties of what is written on the branch.

use proptest::prelude::*;
use serde_json::{Map, Value};
use smem_testing::{any_json, awkward_text, seeded};

use super::*;

fn unknown_fields() -> impl Strategy<Value = Map<String, Value>> {
    proptest::collection::vec(("x-[a-z]{1,4}", any_json()), 0..3).prop_map(Map::from_iter)
}

prop_compose! {
    fn any_pattern()(texts in proptest::array::uniform5(awkward_text()), extras in proptest::array::uniform6(unknown_fields())) -> Pattern {
let [key, name, summary, note, rationale] = texts;
let [top, evidence, resolution, scope, hint, decision] = extras;
        let mut pattern = Pattern::blank(&key, &name);
        pattern.resolutions.push(Resolution { detail: Some(note.clone()), steps: vec![name], summary, extra: resolution });
        pattern.rendering_hints.insert(key, Hint { note, extra: hint, ..Hint::default() });
pattern.extra = top;
pattern.provenance.evidence = Evidence(evidence);
pattern.scope.extra = scope;
pattern.decision.rationale = rationale;
pattern.decision.extra = decision;
        pattern
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_pattern_is_written_one_way_and_read_back_whole(pattern in any_pattern()) {
        let text = pattern.to_json();
        let read = Pattern::parse(text.as_bytes()).unwrap();
        prop_assert!(json::is_canonical(text.as_bytes()));
        prop_assert_eq!(read.to_json(), text);
        prop_assert_eq!(read, pattern);
    }

    #[test]
    fn no_text_changes_the_shape_of_a_message(mut pattern in any_pattern(), rationale in awkward_text()) {
        pattern.provenance.source_key.push('k');
        let message = Message::about_pattern(Action::Promote, &pattern, None, &Stamp::new(ReviewMode::Command, rationale + "."));
        let text = message.to_string();
        prop_assert_eq!(text.split(|c: char| c.is_control() || c == '\u{2028}').count(), 12);
        prop_assert_eq!(Message::parse(&text), Ok(message));
    }

    #[test]
    fn an_id_is_a_safe_file_name(key in awkward_text()) {
        let id = PatternId::of(&key.repeat(20));
        prop_assert!(id.as_str().len() <= 70);
        prop_assert_eq!(PatternId::at(&id.path()), Some(id));
    }
}

#[test]
fn ids_never_change() {
    assert_eq!(
        PatternId::of("problem:shell:zsh-unquoted-glob").as_str(),
        "sp-problem-shell-zsh-unquoted-glob-92af5f"
    );
    assert_ne!(PatternId::of("a:b"), PatternId::of("A-B"));
}

#[test]
fn the_template_states_the_defaults() {
    Policy::check(personal::POLICY).unwrap();
    assert_eq!(Policy::check(policy::TEMPLATE).unwrap().curate.gate, Gate::default());
}

#[test]
fn a_newer_schema_is_told_from_damage() {
    assert!(matches!(Pattern::parse(br#"{"schema_version": 2, "shape": "new"}"#), Err(Unreadable::Newer(2))));
    assert!(matches!(Policy::parse("schema_version = 2\nroles = 1"), Err(Unreadable::Newer(2))));
    assert!(matches!(Pattern::parse(b"<<<<<<< ours"), Err(Unreadable::Invalid(_))));
}
