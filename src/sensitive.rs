//! Which keys of a call's arguments may be shown or stored, and which values may not.
//!
//! Both tests go by spelling, so they lean to hiding.

/// Longer keys are seldom typed by a programmer.
const LONGEST_FIELD_NAME: usize = 48;
/// Enough for `sha256` or `address_line_2`, and too few for most ids.
const MOST_DIGITS: usize = 3;

const CREDENTIAL_WORDS: [&str; 22] = [
    "apikey",
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "cookies",
    "creds",
    "credential",
    "cvc",
    "cvv",
    "dsn",
    "jwt",
    "otp",
    "pass",
    "passcode",
    "passphrase",
    "passwd",
    "pin",
    "pwd",
    "sas",
    "token",
    "totp",
];
/// These count inside a word too, as in `dbpassword`.
const CREDENTIAL_STEMS: [&str; 14] = [
    "password",
    "secret",
    "credentials",
    "apikey",
    "accesskey",
    "privatekey",
    "accesstoken",
    "authtoken",
    "connectionstring",
    "sshkey",
    "signingkey",
    "encryptionkey",
    "subscriptionkey",
    "sessionkey",
];

/// Any service may have a key, as in `stripe_key`. These are the keys that find something, and unlock nothing.
const LOOKUP_KEYS: [&str; 20] = [
    "cache",
    "config",
    "dedup",
    "field",
    "file",
    "foreign",
    "group",
    "hash",
    "idempotency",
    "issue",
    "item",
    "lookup",
    "object",
    "parent",
    "partition",
    "primary",
    "project",
    "row",
    "sort",
    "ticket",
];

/// Whether a key is words alone, as `größe`, `user id` and `x.req.id` are. It may still be data, such as a host.
pub fn is_words(key: &[u8]) -> bool {
    let is_spelt_so = |key: &str| {
        key.starts_with(char::is_alphabetic) && key.chars().all(|it| it.is_alphanumeric() || " ._-:".contains(it))
    };
    let digits = key.iter().filter(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(key).is_ok_and(is_spelt_so) && digits <= MOST_DIGITS && key.len() <= LONGEST_FIELD_NAME
}

/// Whether a key looks like the name of a field, and not like data such as an address, a path or an id.
pub fn is_field_name(key: &[u8]) -> bool {
    let starts_like_a_name = matches!(key, [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..]);
    let is_spelt_like_a_name = key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-$".contains(byte));
    let digits = key.iter().filter(|byte| byte.is_ascii_digit()).count();
    starts_like_a_name && is_spelt_like_a_name && digits <= MOST_DIGITS && key.len() <= LONGEST_FIELD_NAME
}

/// Whether a key is named like a credential, as `api_key`, `X-Auth-Token` and `dbPassword` are.
pub fn is_credential(key: &[u8]) -> bool {
    let words = words_of(key);
    let joined = words.concat();
    let is_key_to_a_service =
        matches!(words.as_slice(), [.., kind, last] if last == "key" && !LOOKUP_KEYS.contains(&kind.as_str()));
    is_key_to_a_service
        || joined == "tokens"
        || words.iter().any(|word| CREDENTIAL_WORDS.contains(&word.as_str()) || word.ends_with("token"))
        || CREDENTIAL_STEMS.iter().any(|stem| joined.contains(stem))
}

/// The words of a key in lower case, whether punctuation, digits or capitals part them.
fn words_of(key: &[u8]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for (at, letter) in key.iter().enumerate().filter(|(_, byte)| byte.is_ascii_alphabetic()) {
        let before = key[..at].last().filter(|byte| byte.is_ascii_alphabetic());
        // In `OTPCode`, the last capital belongs to the next word.
        let is_before_lower = key.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        let goes_on =
            before.is_some_and(|before| letter.is_ascii_lowercase() || before.is_ascii_uppercase() && !is_before_lower);
        match words.last_mut().filter(|_| goes_on) {
            Some(word) => word.push(letter.to_ascii_lowercase().into()),
            None => words.push(char::from(letter.to_ascii_lowercase()).into()),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn field_names_are_told_from_data() {
        for name in ["path", "amount_cents", "x-trace", "sha256", "$ref", "dryRun"] {
            assert!(is_field_name(name.as_bytes()), "{name}");
        }
        for data in ["ann@corp.example", "src/app.py", "4711", "cust_48213", "Ann Lee", "", "example.org"] {
            assert!(!is_field_name(data.as_bytes()), "{data}");
        }
    }

    #[test]
    fn credentials_are_found_in_any_spelling() {
        for key in [
            "api_key",
            "APIKey",
            "X-Auth-Token",
            "dbPassword",
            "client_secret",
            "verification_token",
            "PIN",
            "OTPCode",
            "JWTToken",
            "GITHUBTOKEN",
            "ssh_key",
            "cookies",
            "sas_key",
            "stripeKey",
            "tokens",
        ] {
            assert!(is_credential(key.as_bytes()), "{key}");
        }
        for key in ["author", "max_tokens", "shipping", "key", "path", "issue_key", "sortKey"] {
            assert!(!is_credential(key.as_bytes()), "{key}");
        }
    }
}
