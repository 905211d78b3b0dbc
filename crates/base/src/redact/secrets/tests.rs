//! Each kind of secret, and each kind of text that only resembles one.

use super::*;

/// Made-up credentials, assembled here so that no scanner takes this file for a leak.
fn planted() -> Vec<(String, String)> {
    let body = "q7Lm2Xv9Rt4Zk8Wn3Bc6Yd1Fh5Jp0Gs7Ua2Ne9T";
    let prefixed = [
        "ghp_",
        "github_pat_",
        "glpat-",
        "sk-ant-api03-",
        "sk-",
        "xai-",
        "hf_",
        "AIza",
        "ya29.",
        "xoxb-1",
        "sk_live_",
        "whsec_",
        "npm_",
        "pypi-Ag",
        "dop_v1_",
        "hvs.",
    ];
    let placed = [
        "postgres://app:{}@db.internal/app",
        "https://{}@forge.test/x.git",
        "Authorization: Bearer {}",
        "-H 'X-Api-Key: {}'",
        "export DB_PASSWORD='{}'",
        r#"{\"client_secret\": \"{}\"}"#,
        "curl -s -u bot:{} host",
        "mysql -u root -p{}",
        "tool --token {}",
        "Cookie: session={}",
        "aws_secret_access_key = {}",
        "https://files.test/a?sig={}",
        "AccountKey={};Suffix=x",
        "_authToken={}",
        "machine h login me password {}",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\n{}",
    ];
    let texts = prefixed.iter().map(|prefix| format!("got {prefix}{body} back"));
    let mut all: Vec<_> = texts
        .chain(placed.iter().map(|text| text.replace("{}", body)))
        .map(|text| (text, body.to_owned()))
        .collect();
    all.push((format!("id {}{}", "AKIA", "Q7LM2XV9RT4ZK8WN"), "Q7LM2XV9".to_owned()));
    all.push(("PGPASSWORD=swordfish psql".to_owned(), "swordfish".to_owned()));
    all.push(("redis://:p@ss@cache:6379".to_owned(), "ss@".to_owned()));
    all
}

#[test]
fn credentials_are_removed_and_stay_removed() {
    for (text, secret) in planted() {
        let clean = remove_secrets(&text);
        assert!(!clean.contains(&secret), "{clean}");
        assert_eq!(find_secret(&clean), None, "{clean}");
    }
}

#[test]
fn a_value_in_a_secrets_place_is_removed_whatever_it_looks_like() {
    let places = [
        "SMTP_PASSWORD_STAGING={} make",
        "DEPLOY_TOKEN_7={}",
        "ADMIN_PW={}",
        "MAIL_PASSWORD='$k9T{}'",
        "smtp_pass={}",
        "host=db user=app password={} sslmode=require",
        "Server=db;Uid=app;Pwd={};",
        r#"{"dbPasswordProd": "{}"}"#,
        "<password>{}</password>",
        "amqp://app:%23{}@queue",
        "amqp://app:a/{}@queue/x",
        "tool --password={}",
        "tool --db-password {}",
        "tool --passphrase 'my {} rocks'",
        "tool --api-key={}",
        "aws configure set aws_session_token {}",
        "npm config set //registry.test/:_authToken {}",
        "git config --global github.token {}",
        "ENV NPM_TOKEN {}",
        "gh secret set DEPLOY --body {}",
        "echo {} | docker login -u bot --password-stdin",
        "ALTER ROLE app PASSWORD '{}';",
        "create user app with password '{}'",
        "CREATE USER app IDENTIFIED WITH native BY '{}'",
        "openssl rsa -passin pass:{}",
        "keytool -storepass {}",
        "sqlcmd -U sa -P {}",
    ];
    for (place, value) in places.iter().flat_map(|place| [(place, "marmalade"), (place, "k9Tb2Qw7Zx")]) {
        let clean = remove_secrets(&place.replace("{}", value)).into_owned();
        assert!(!clean.contains(value), "{clean}");
        assert_eq!(find_secret(&clean), None, "{clean}");
    }
}

#[test]
fn credentials_are_removed_from_byte_arrays() {
    let spell =
        |text: &str, each: fn(u8) -> String, joint| text.bytes().map(each).collect::<Vec<_>>().join(joint);
    for (text, _) in planted() {
        for (before, numbers, after) in [
            (r#"{"output":["#, spell(&text, |byte| byte.to_string(), ","), "]}"),
            ("stdout: [", spell(&text, |byte| byte.to_string(), " "), "]"),
            ("[\n ", spell(&text, |byte| byte.to_string(), ",\n "), ",\n]"),
            ("[]byte{", spell(&text, |byte| format!("{byte:#04x}"), ", "), "}"),
            ("<Buffer ", spell(&text, |byte| format!("{byte:02x}"), " "), ">"),
            ("b'\\", spell(&text, |byte| format!("x{byte:02x}"), "\\"), "'"),
        ] {
            assert_eq!(
                remove_secrets(&[before, &numbers, after].concat()),
                [before, MARK, after].concat(),
                "{text}"
            );
        }
    }
    let named = format!("password: [{}]", spell("hunter2x9", |byte| byte.to_string(), ", "));
    assert_eq!(remove_secrets(&named), "password: [[REDACTED]]");
}

#[test]
fn code_and_advice_are_left_alone() {
    for text in [
        "export GITHUB_TOKEN=$(gh auth token)",
        "token: string",
        "privateKey: Uint8Array, private_key: Zeroizing<Vec<u8>>, public_key = vec![0u8; 32]",
        "GH_TOKEN=ghp_xxx run; Authorization: Bearer #{token}",
        "left: [104, 101, 108, 108, 111, 32, 119, 111, 114, 108, 100]",
        "password = os.environ[\"PW2\"]",
        "Set API_KEY=<your key> first",
        "unexpected token: identifier",
        "git@forge.test:team/app.git",
        "http://localhost:8080/a@b",
        "task-runner-with-a-long-name-2024",
        "--token-file ./secrets/a1.txt",
        "max_output_tokens: 12000",
        "Authorization: Bearer $TOKEN",
        "secret: refreshTokenFromStore",
        "DB_PASSWORD_FILE=/run/secrets/db TOKEN_TTL_SECONDS=3600 secretName: tls-2026a",
        "connect(user=user, password=db_password, passphrase=args.phrase)",
        "the --password option is required; use --password-stdin instead",
        "PASSWORD='$DB_PASSWORD' TOKEN=%GH_TOKEN% postgres://app:%s@db and app:$pass2@db",
        "http://localhost:4873/@scope/name and https://registry.test:443/a/b@1.0",
        "tests/test_token_cache:12:assert_ok",
    ] {
        assert_eq!(remove_secrets(text), text);
    }
}
