//! Writes the manual into the site, as web pages.

use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

use crate::{Result, files};

const FOLDER: &str = "manual";
const TEMPLATE: &str = include_str!("manual.html");

/// The pages keep the repository's layout, so that the links between them hold.
pub fn write(site: &Path) -> Result {
    let chapters = files::walk(Path::new("docs"))?.into_iter();
    let loose = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE"].map(Path::new);
    for source in chapters.chain(loose.into_iter().filter(|path| path.exists()).map(Path::to_owned)) {
        let target = site.join(FOLDER).join(page_name(&source.to_string_lossy()));
        files::copy(&source, &target)?;
        if source.extension().is_some_and(|extension| extension == "md") {
            fs::write(target, page(&fs::read_to_string(&source)?, source.components().count()))?;
        }
    }
    Ok(())
}

fn page_name(path: &str) -> String {
    path.replace("README.md", "index.md").replace(".md", ".html")
}

/// `depth` is how many folders lie between the page and the top of the site.
fn page(markdown: &str, depth: usize) -> String {
    let mut events = Vec::from_iter(Parser::new_ext(markdown, Options::ENABLE_TABLES));
    let mut title = None;
    let mut words = String::new();
    // From the end, so that a heading's words are known at its start.
    for event in events.iter_mut().rev() {
        match event {
            Event::End(TagEnd::Heading(_)) => words.clear(),
            Event::Text(text) | Event::Code(text) => words.insert_str(0, text),
            Event::Start(Tag::Heading { id, .. }) => {
                *id = Some(anchor(&words).into());
                title = Some(std::mem::take(&mut words));
            }
            Event::Start(Tag::Link { dest_url, .. }) if !dest_url.contains("://") => {
                *dest_url = page_name(dest_url).into()
            }
            _ => {}
        }
    }
    let mut escaped_title = String::new();
    html::push_html(&mut escaped_title, title.into_iter().map(|title| Event::Text(title.into())));
    let mut body = String::new();
    html::push_html(&mut body, events.into_iter());
    TEMPLATE.replace("TOP/", &"../".repeat(depth)).replace("TITLE", &escaped_title).replace("BODY", &body)
}

/// The id that GitHub gives a heading, which the manual's links use.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&each| each.is_alphanumeric() || " -_".contains(each));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[cfg(test)]
mod tests {
    #[test]
    fn links_lead_to_pages_and_to_headings() {
        let page = super::page("# A & B\n\n## The `run` call\n\n[x](api.md#the-run-call) [y](../README.md)", 2);
        for part in
            ["<title>A &amp; B", r#"id="the-run-call""#, "api.html#the-run-call", r#""../index.html"#, "../../manual"]
        {
            assert!(page.contains(part), "{part} is not in {page}");
        }
    }
}
