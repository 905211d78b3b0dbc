//! Made-up secrets, pasted as people paste them. The values come from a seed, so that no key is written here.

use fastrand::Rng;

use super::{find_secret, remove_secrets};

const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const WORDS: &[&str] =
    &["Tulip", "Harbor", "Walnut", "Falcon", "Meadow", "Copper", "Lantern", "Otter", "Quartz", "Juniper"];

/// Fills each slot of a text, such as `‹hex32›`, with a value of that kind and length. Returns the values too.
fn fill(template: &str, rng: &mut Rng) -> (String, Vec<String>) {
    let mut pieces = template.split(['‹', '›']);
    let mut text = pieces.next().unwrap().to_owned();
    let mut values = Vec::new();
    while let (Some(slot), Some(after)) = (pieces.next(), pieces.next()) {
        let value = made_up(slot, rng);
        text.extend([&value, after]);
        values.push(value);
    }
    (text, values)
}

fn made_up(slot: &str, rng: &mut Rng) -> String {
    let kind = slot.trim_end_matches(|c: char| c.is_ascii_digit());
    let length = slot[kind.len()..].parse().unwrap_or(0);
    let mut of =
        |alphabet: &str| (0..length).map(|_| char::from(rng.choice(alphabet.bytes()).unwrap())).collect();
    match kind {
        "any" => of(BASE62),
        "base" => of(&format!("{BASE62}+/")),
        "url" => of(&format!("{BASE62}-_")),
        "hex" => of("0123456789abcdef"),
        "small" => of(&BASE62[26..]),
        "big" => of(&BASE62[26..].to_uppercase()),
        "digits" => of(&BASE62[52..]),
        "word" => rng.choice(WORDS).unwrap().to_lowercase(),
        "Word" => rng.choice(WORDS).unwrap().to_string(),
        "sign" => char::from(rng.choice(*b"!@#$%^&*;?+~").unwrap()).to_string(),
        "uuid" => fill("‹hex8›-‹hex4›-‹hex4›-‹hex4›-‹hex12›", rng).0,
        "plain" => fill("‹word›‹word›", rng).0,
        "phrase" => fill("‹word› ‹word› ‹word› ‹word›", rng).0,
        "pw" => {
            let styles = [
                "‹Word›-‹Word›-‹digits4›",
                "‹Word›‹digits4›!",
                "‹word›‹digits2›",
                "‹Word›‹sign›‹Word›‹digits2›",
                "V‹digits1›‹any4›k‹digits1›‹any4›",
                "H‹digits1›‹any3›‹sign›t‹digits1›‹any2›‹sign›‹any3›",
            ];
            fill(rng.choice(styles).unwrap(), rng).0
        }
        _ => panic!("no slot is called {slot}"),
    }
}

/// The texts of a fixture, one to a line, with `⏎` for a line break.
fn texts(fixture: &str) -> impl Iterator<Item = String> {
    fixture
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("// "))
        .map(|line| line.replace('⏎', "\n"))
}

/// How often each text is filled anew.
const ROUNDS: usize = 20;

/// Each filled text of which a value, or six characters of one, is left, and how many texts were tried.
fn leaks(fixture: &str) -> (Vec<String>, usize) {
    let mut rng = Rng::with_seed(1);
    let mut leaks = Vec::new();
    for template in texts(fixture) {
        for _ in 0..ROUNDS {
            let (text, values) = fill(&template, &mut rng);
            let clean = remove_secrets(&text);
            assert_eq!(find_secret(&clean), None, "{clean}");
            let is_left = |value: &String| {
                let length = value.len().min(6);
                (0..=value.len() - length).any(|at| clean.contains(&value[at..at + length]))
            };
            if values.iter().any(is_left) {
                leaks.push(format!("{text:?} became {clean:?}"));
            }
        }
    }
    (leaks, texts(fixture).count() * ROUNDS)
}

#[test]
fn pasted_secrets_are_removed() {
    let (leaks, tried) = leaks(include_str!("fixtures/pasted.txt"));
    // By chance, a short generated value now and then reads as a name.
    assert!(leaks.len() * 200 <= tried, "{} of {tried}:\n{}", leaks.len(), leaks.join("\n"));
}

#[test]
fn what_resembles_them_stays() {
    let mut rng = Rng::with_seed(2);
    let filled = texts(include_str!("fixtures/harmless.txt")).flat_map(|template| vec![template; ROUNDS]);
    let changed: Vec<_> = filled
        .map(|template| fill(&template, &mut rng).0)
        .filter(|text| remove_secrets(text) != *text)
        .map(|text| format!("{text:?} became {:?}", remove_secrets(&text)))
        .collect();
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}

#[test]
fn pieces_in_any_order_are_clean_after_one_removal() {
    let all = [include_str!("fixtures/pasted.txt"), include_str!("fixtures/harmless.txt")];
    let templates: Vec<_> = all.into_iter().flat_map(texts).collect();
    let mut rng = Rng::with_seed(3);
    for _ in 0..2000 {
        let mut text = String::new();
        for _ in 0..4 {
            let (whole, _) = fill(rng.choice(&templates).unwrap(), &mut rng);
            let cut = whole.floor_char_boundary(rng.usize(..=whole.len()));
            text += rng.choice([&whole[..cut], &whole[cut..], &whole]).unwrap();
            text += rng.choice(["", " ", "\n", "\r\n", "é", "：", "\\", "\""]).unwrap();
        }
        let clean = remove_secrets(&text);
        assert_eq!(find_secret(&clean), None, "{text:?} became {clean:?}");
    }
}
