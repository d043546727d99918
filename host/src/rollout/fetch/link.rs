//! The `Link` header of RFC 8288, with which a registry leads to the next page of a list.

use http::HeaderMap;
use http::header::LINK;

/// The target of the link whose relation is `next`. It may be relative.
pub fn next_page(headers: &HeaderMap) -> Option<String> {
    let mut values = headers.get_all(LINK).iter();
    values.find_map(|value| next_in(&String::from_utf8_lossy(value.as_bytes())))
}

/// A value is a list of links such as `<TARGET>; rel="next"; title="a, b"`.
fn next_in(mut links: &str) -> Option<String> {
    loop {
        let (_, link) = links.split_once('<')?;
        let (target, after_target) = link.split_once('>')?;
        let (parameters, later_links) = split_outside_quotes(after_target, ',');
        if is_next(parameters) {
            return Some(target.to_owned());
        }
        links = later_links;
    }
}

fn is_next(mut parameters: &str) -> bool {
    while !parameters.is_empty() {
        let (parameter, later) = split_outside_quotes(parameters, ';');
        if let Some((name, value)) = parameter.split_once('=')
            && name.trim().eq_ignore_ascii_case("rel")
        {
            let mut relations = value.trim().trim_matches('"').split(' ');
            return relations.any(|relation| relation.eq_ignore_ascii_case("next"));
        }
        parameters = later;
    }
    false
}

fn split_outside_quotes(text: &str, separator: char) -> (&str, &str) {
    let mut is_quoted = false;
    let mut characters = text.char_indices();
    while let Some((index, character)) = characters.next() {
        if character == '"' {
            is_quoted = !is_quoted;
        } else if character == '\\' && is_quoted {
            characters.next();
        } else if character == separator && !is_quoted {
            return (&text[..index], &text[index + separator.len_utf8()..]);
        }
    }
    (text, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_page_is_found_in_any_form_and_among_other_links() {
        for (values, expected) in [
            (&[r#"</a?n=1,2;3>; rel="next""#][..], Some("/a?n=1,2;3")),
            (&["<a>;REL = Next"], Some("a")),
            (&[r#"<a>; rel="prev", <b>; rel="last next""#], Some("b")),
            (&["<a>; rel=prev", "<b>; rel=next"], Some("b")),
            (&[r#"<a>; title="\", <b>; rel=next"; rel=next"#], Some("a")),
            (&[r#"<a>; title="; rel=next"; rel=prev"#], None),
            (&[r#"<a>; rel="nextish""#, "<b", "c>; rel=next"], None),
            (&[], None),
        ] {
            let mut headers = HeaderMap::new();
            for value in values {
                headers.append(LINK, value.parse().unwrap());
            }
            assert_eq!(next_page(&headers).as_deref(), expected, "{values:?}");
        }
    }
}
