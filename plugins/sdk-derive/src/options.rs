//! Reads the `#[crd(...)]` attributes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::{DeriveInput, Error, Expr, Ident, LitBool, LitInt, LitStr, Path, Result, Token, Type};

const OPTIONS: &str = "the options are group, version, kind, plural, namespaced, status, derive, \
    shortname, category, printcolumn, selectable, scale, validation, label, annotation, storage, \
    served and deprecated";
const COLUMN_TYPES: [&str; 5] = ["string", "integer", "number", "boolean", "date"];

#[derive(Default)]
pub struct Options {
    pub group: Option<LitStr>,
    pub version: Option<LitStr>,
    pub kind: Option<Ident>,
    pub plural: Option<LitStr>,
    pub status: Option<Type>,
    pub derives: Vec<Path>,
    /// Calls of the methods of the SDK's `Definition`, for the options that only the CRD shows.
    pub calls: Vec<TokenStream>,
}

impl Options {
    pub fn of(spec: &DeriveInput) -> Result<Self> {
        let mut options = Self::default();
        for attribute in &spec.attrs {
            if attribute.path().is_ident("crd") {
                attribute.parse_nested_meta(|option| options.add(&option))?;
            }
        }
        Ok(options)
    }

    fn add(&mut self, option: &ParseNestedMeta) -> Result<()> {
        match name_of(option).as_str() {
            "group" => set_once(&mut self.group, group(option)?, option),
            "version" => set_once(&mut self.version, dns_label(option)?, option),
            "kind" => set_once(&mut self.kind, kind(option)?, option),
            "plural" => set_once(&mut self.plural, dns_label(option)?, option),
            "status" => set_once(&mut self.status, bare_or_quoted(option)?, option),
            "derive" => {
                self.derives.push(bare_or_quoted(option)?);
                Ok(())
            }
            _ => {
                self.calls.push(call(option)?);
                Ok(())
            }
        }
    }
}

fn call(option: &ParseNestedMeta) -> Result<TokenStream> {
    Ok(match name_of(option).as_str() {
        "namespaced" => quote!(namespaced()),
        "shortname" => {
            let name = dns_label(option)?;
            quote!(add_name("shortNames", #name))
        }
        "category" => {
            let name = dns_label(option)?;
            quote!(add_name("categories", #name))
        }
        "printcolumn" => print_column(option)?,
        "selectable" => {
            let path = json_path(option)?;
            quote!(selectable(#path))
        }
        "scale" => scale(option)?,
        "validation" => {
            let validation: Expr = value(option)?;
            quote!(validation(#validation))
        }
        "label" => metadata("labels", option)?,
        "annotation" => metadata("annotations", option)?,
        flag @ ("storage" | "served") => {
            let is_set: LitBool = value(option)?;
            quote!(set(#flag, #is_set))
        }
        "deprecated" if option.input.peek(Token![=]) => {
            let warning: LitStr = value(option)?;
            quote!(set("deprecated", true).set("deprecationWarning", #warning))
        }
        "deprecated" => quote!(set("deprecated", true)),
        _ => return Err(option.error(OPTIONS)),
    })
}

fn print_column(option: &ParseNestedMeta) -> Result<TokenStream> {
    let mut given = Vec::new();
    let mut fields = Vec::new();
    option.parse_nested_meta(|field| {
        let name = name_of(&field);
        fields.push(match name.as_str() {
            "name" | "description" | "format" => entry(&name, &value(&field)?),
            "type" => entry("type", &column_type(&field)?),
            "json_path" => entry("jsonPath", &json_path(&field)?),
            "priority" => {
                let priority: LitInt = value(&field)?;
                quote!(("priority", (#priority).into()))
            }
            _ => {
                return Err(field.error(
                    "a column has name, type, json_path, description, format and priority",
                ));
            }
        });
        given.push(name);
        Ok(())
    })?;
    require(&["name", "type", "json_path"], &given, option)?;
    Ok(quote!(print_column([#(#fields),*])))
}

fn scale(option: &ParseNestedMeta) -> Result<TokenStream> {
    let mut given = Vec::new();
    let mut fields = Vec::new();
    option.parse_nested_meta(|field| {
        let name = name_of(&field);
        let key = match name.as_str() {
            "spec_replicas_path" => "specReplicasPath",
            "status_replicas_path" => "statusReplicasPath",
            "label_selector_path" => "labelSelectorPath",
            _ => {
                return Err(field.error(
                    "scale has spec_replicas_path, status_replicas_path and label_selector_path",
                ));
            }
        };
        fields.push(entry(key, &json_path(&field)?));
        given.push(name);
        Ok(())
    })?;
    require(
        &["spec_replicas_path", "status_replicas_path"],
        &given,
        option,
    )?;
    Ok(quote!(scale([#(#fields),*])))
}

/// `label("KEY", "VALUE")`, or the same for an annotation.
fn metadata(map: &str, option: &ParseNestedMeta) -> Result<TokenStream> {
    let arguments;
    syn::parenthesized!(arguments in option.input);
    let key: LitStr = arguments.parse()?;
    arguments.parse::<Token![,]>()?;
    let text: LitStr = arguments.parse()?;
    arguments.parse::<Option<Token![,]>>()?;
    Ok(quote!(metadata(#map, #key, #text)))
}

fn entry(key: &str, text: &LitStr) -> TokenStream {
    quote!((#key, #text.into()))
}

fn require(needed: &[&str], given: &[String], option: &ParseNestedMeta) -> Result<()> {
    for name in needed {
        if !given.iter().any(|other| other == name) {
            return Err(option.error(format!("add `{name} = \"...\"`")));
        }
    }
    Ok(())
}

fn set_once<T>(place: &mut Option<T>, value: T, option: &ParseNestedMeta) -> Result<()> {
    match place.replace(value) {
        Some(_) => Err(option.error(format!("`{}` is given twice", name_of(option)))),
        None => Ok(()),
    }
}

fn name_of(option: &ParseNestedMeta) -> String {
    let name = option.path.get_ident();
    name.map(Ident::to_string).unwrap_or_default()
}

fn value<T: Parse>(option: &ParseNestedMeta) -> Result<T> {
    option.value()?.parse()
}

/// kube wants types in quotes, and code that is ported from it has them.
fn bare_or_quoted<T: Parse>(option: &ParseNestedMeta) -> Result<T> {
    let input = option.value()?;
    if input.peek(LitStr) {
        input.parse::<LitStr>()?.parse()
    } else {
        input.parse()
    }
}

fn checked(option: &ParseNestedMeta, is_valid: fn(&str) -> bool, rule: &str) -> Result<LitStr> {
    let text: LitStr = value(option)?;
    if !is_valid(&text.value()) {
        return Err(Error::new(text.span(), rule));
    }
    Ok(text)
}

fn group(option: &ParseNestedMeta) -> Result<LitStr> {
    let is_domain = |text: &str| text.contains('.') && text.split('.').all(is_dns_word);
    let rule = "a group is a domain name in lower case, such as example.com";
    checked(option, is_domain, rule)
}

fn dns_label(option: &ParseNestedMeta) -> Result<LitStr> {
    let is_label = |text: &str| is_dns_word(text) && text.starts_with(char::is_alphabetic);
    let rule = "use up to 63 lower-case letters, digits and `-`, starting with a letter";
    checked(option, is_label, rule)
}

fn kind(option: &ParseNestedMeta) -> Result<Ident> {
    let is_kind = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_uppercase())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric())
    };
    let rule = "a kind has letters and digits, and starts with a capital";
    checked(option, is_kind, rule)?.parse()
}

fn column_type(option: &ParseNestedMeta) -> Result<LitStr> {
    let rule = format!("a column's type is one of {}", COLUMN_TYPES.join(", "));
    checked(option, |text| COLUMN_TYPES.contains(&text), &rule)
}

fn json_path(option: &ParseNestedMeta) -> Result<LitStr> {
    let rule = "a path starts with a dot, as in .spec.size";
    checked(option, |text| text.starts_with('.'), rule)
}

fn is_dns_word(text: &str) -> bool {
    let is_edge = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    text.len() <= 63
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|letter| is_edge(letter) || letter == '-')
}
