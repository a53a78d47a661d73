//! The line of Python that a dump's `loc(…)` points to.

use std::collections::HashMap;

/// Aliases that one location may lead through.
const MOST_ALIASES: usize = 64;

pub struct Locations<'a> {
    text: &'a str,
    /// What follows the `=` of each `#loc3 = loc(…)`.
    aliases: HashMap<&'a str, &'a str>,
}

impl<'a> Locations<'a> {
    pub fn new(text: &'a str) -> Locations<'a> {
        let definitions = text.lines().filter_map(|line| line.trim_start().strip_prefix('#')?.split_once('='));
        let aliases = definitions.map(|(name, value)| (name.trim(), value.trim()));
        Locations { text, aliases: aliases.filter(|(_, value)| value.starts_with("loc(")).collect() }
    }

    /// Such as `model.py, line 12`, for the op that starts at this byte. Of a call stack, it is the innermost frame.
    pub fn of_op(&self, start: usize) -> Option<String> {
        let mut depth = 0;
        let mut lines = self.text.get(start..)?.lines();
        // An op with regions has its location after the last of them.
        let last = lines.find(|line| {
            depth += line.matches('{').count() as i64 - line.matches('}').count() as i64;
            depth <= 0
        })?;
        let mut pending = vec![&last[last.rfind(" loc(")?..]];
        for _ in 0..MOST_ALIASES {
            let location = pending.pop()?;
            if let Some(place) = file_and_line(location) {
                return Some(place);
            }
            let names = location.rsplit('#').filter_map(|rest| rest.split([' ', ')', ',', ']']).next());
            pending.extend(names.filter_map(|name| self.aliases.get(name)));
        }
        None
    }
}

fn file_and_line(location: &str) -> Option<String> {
    let (before, after) = location.split_once("\":")?;
    let file = before.rsplit(['"', '/', '\\']).next()?;
    let line: usize = after.split(':').next()?.parse().ok()?;
    Some(format!("{file}, line {line}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_leads_through_names_and_call_sites_to_the_innermost_line() {
        let text = r#"%0 = stablehlo.exponential %x : tensor<f32> loc(#loc9)
%1 = "stablehlo.sort"(%0) ({
  stablehlo.return %a : tensor<i1> loc(#loc2)
}) : (tensor<f32>) -> tensor<f32> loc("a/b.py":7:1)
%2 = stablehlo.negate %1 : tensor<f32> loc(#loop)
#loc1 = loc("/src/model.py":12:4 to :9)
#loc2 = loc("main.py":30:0)
#loc3 = loc("softmax"(#loc1))
#loc4 = loc(callsite(#loc3 at #loc2))
#loc9 = loc("jit(f)/exp"(#loc4))
#loop = loc(#loop)"#;
        let of = |name: &str| Locations::new(text).of_op(text.find(&format!("{name} =")).unwrap());
        assert_eq!(
            [of("%0"), of("%1"), of("%2")],
            [Some("model.py, line 12".into()), Some("b.py, line 7".into()), None]
        );
    }
}
