//! The columns of the `ssa.html` that `GOSSAFUNC` writes, each as the text of a dump.

use super::{dump, lines};
use crate::ssa::{Target, split_list};
use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_ir::{Graph, Node, NodeId};

/// Each pass, and the markup of the function as that pass left it.
fn columns(html: &str) -> Vec<(&str, &str)> {
    let (mut found, mut previous) = (Vec::new(), None);
    for cell in html.split("<td ").skip(1) {
        let Some((titles, rest)) = cell.split_once("<code>") else { continue };
        let Some(code) = rest.split("</code>").next().filter(|code| code.contains("ssa-print-func")) else { continue };
        let mut titles =
            titles.split("<h2>").skip(1).map(|title| title.split('<').next().unwrap_or("").trim()).peekable();
        // Passes that changed nothing share a column with the next one that did, and it shows the later state.
        while let Some(title) = titles.next() {
            found.push((title, previous.filter(|_| titles.peek().is_some()).unwrap_or(code)));
        }
        previous = Some(code);
    }
    // That column comes before the function is whole.
    found.retain(|(title, _)| *title != "before insert phis");
    found
}

/// In the order in which they ran.
pub fn passes(html: &str) -> Vec<&str> {
    columns(html).into_iter().map(|(pass, _)| pass).collect()
}

/// The pass before `lower`, whose outcome is what a target's rules start from.
pub fn default_pass<'a>(passes: &[&'a str]) -> Option<&'a str> {
    passes.windows(2).find(|pair| pair[1] == "lower").map(|pair| pair[0]).or(passes.first().copied())
}

/// The function after `pass`, in the words of the page, under a header.
pub fn pass_text(html: &str, pass: Option<&str>) -> Result<String, Diagnostic> {
    let (columns, passes) = (columns(html), passes(html));
    let pass = pass.or(default_pass(&passes)).ok_or_else(|| Diagnostic::new("This ssa.html shows no pass."))?;
    let spaced = pass.replace('_', " ");
    let Some((_, code)) = columns.iter().find(|(title, _)| *title == spaced) else {
        return Err(Diagnostic::new(format!("This ssa.html has no pass {pass:?}.{}", did_you_mean(pass, passes))));
    };
    let title = html.split_once("<h1>").and_then(|(_, rest)| rest.split_once("</h1>")).map_or("f", |(title, _)| title);
    let name = unescape(title.rsplit_once(',').map_or(title, |(name, _abi)| name)).replace(' ', "");
    let mut text = String::new();
    // Until it is lowered a function suits every target, unless it counts on big-endian memory.
    let matters = |target: &Target| *target == Target::S390x || !targets_of(code).contains(&Target::Generic);
    if let [target] = targets_of(columns[columns.len() - 1].1)[..]
        && matters(&target)
    {
        text += &format!("// target: {target}\n");
    }
    if let Some(signature) = signature(&dump_text(columns[0].1, true)) {
        text += &format!("{name} {signature}\n");
    }
    Ok(text + &dump_text(code, false))
}

pub fn read(html: &str, target: Option<Target>, pass: Option<&str>) -> Result<Graph, Vec<Diagnostic>> {
    let text = pass_text(html, pass)?;
    // Places in the extracted text mean nothing in the page.
    let quoting = |problem: Diagnostic| {
        let start = problem.span.map_or(0, |span| text[..span.start].rfind('\n').map_or(0, |at| at + 1));
        let line = text[start..].lines().next().unwrap_or("").trim();
        Diagnostic::new(format!("{} That is in the line {line:?} of this ssa.html.", problem.message))
    };
    let target = super::guess::declared_target(&text)?.or(target);
    let mut graph = dump::read(&text, target).map_err(|all| all.into_iter().map(quoting).collect::<Vec<_>>())?;
    for id in (0..graph.node_count() as u32).map(NodeId) {
        graph.replace(id, Node { span: None, ..graph[id].clone() });
    }
    Ok(graph)
}

/// Those that have every op of a column.
fn targets_of(code: &str) -> Vec<Target> {
    let text = dump_text(code, false);
    let Ok(dump) = lines::split(&text) else { return Vec::new() };
    let ops = || dump.values().chain(dump.blocks.iter().filter_map(|block| block.end.as_ref())).map(|line| line.op);
    let knows_all =
        |target: &Target| ops().all(|op| target.op(op.text).is_some() || target.block_kind(op.text).is_some());
    Target::ALL.into_iter().filter(knows_all).collect()
}

/// The page has no header, but its first column opens with the address of each parameter and result.
fn signature(start: &str) -> Option<String> {
    let dump = lines::split(start).ok()?;
    let addresses =
        dump.values().skip_while(|line| line.op.text != "LocalAddr").take_while(|line| line.op.text == "LocalAddr");
    let variable = |line: &lines::Line<'_>| {
        Some(format!("{} {}", line.annotations.aux?.text, line.type_text().strip_prefix('*')?))
    };
    let variables: Vec<String> = addresses.map(variable).collect::<Option<_>>()?;
    let results = match dump.values().find(|line| line.op.text == "MakeResult") {
        Some(line) => split_list(line.type_text(), b',').len().checked_sub(1)?,
        None => variables.iter().filter(|variable| variable.starts_with("~r")).count(),
    };
    let (params, results) = variables.split_at(variables.len().checked_sub(results)?);
    let results: Vec<&str> = results.iter().filter_map(|result| Some(result.split_once(' ')?.1)).collect();
    Some(format!("func({}) ({})", params.join(", "), results.join(", ")))
}

fn dump_text(code: &str, with_dead: bool) -> String {
    let (mut text, mut dead_block) = (String::new(), false);
    for item in code.split("<li") {
        let (attributes, content) = item.split_once('>').unwrap_or_default();
        let mut line = String::new();
        for (index, part) in content.split('<').enumerate() {
            let (tag, after) = if index == 0 { ("", part) } else { part.split_once('>').unwrap_or_default() };
            if !tag.starts_with("button") {
                line += after;
            }
        }
        let dead = dead_block || attributes.contains("dead-value");
        if !line.trim().is_empty() && !line.starts_with("name ") && (with_dead || !dead) {
            text += if attributes.contains("ssa-start-block") { "  " } else { "    " };
            text += &(unescape(line.trim()) + "\n");
        }
        // A block's list opens at the end of the item before its first.
        if item.contains("ssa-print-func") {
            dead_block = item.contains("dead-block");
        }
    }
    text
}

fn unescape(text: &str) -> String {
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&#34;", "\""),
        ("&#39;", "'"),
        ("&#8592;", "<-"),
        ("&#8594;", "->"),
        ("&amp;", "&"),
    ];
    entities.iter().fold(text.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
}
