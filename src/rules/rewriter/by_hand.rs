//! Choosing the firings oneself: where rules could fire now, firing one, and taking it back.

use super::{Pass, Rewriter, RuleId};
use crate::Site;
use crate::sweep::{Sweep, open_blocks};
use stepfold_ir::{NodeId, structural};

impl Rewriter {
    /// The places where rules are tried, in the order of a sweep.
    pub fn sites(&self) -> Vec<Site> {
        let graph = self.graph();
        let language = graph.language;
        let is_dead = |id: NodeId| {
            !language.removes_dead_code_at_once() && graph.uses(id) == 0 && language.is_removable(&graph[id])
        };
        let is_present = |&id: &NodeId| !is_dead(id) && !graph[id].is(structural::INVALID);
        let mut sites = Vec::new();
        for block in open_blocks(graph) {
            sites.extend(language.has_basic_blocks().then_some(Site::Block(block)));
            sites.extend(graph.nodes_in(block).iter().copied().filter(is_present).map(Site::Node));
        }
        sites
    }

    /// The rules of every set whose pattern starts with the op at `site`.
    pub fn rules_at(&self, site: Site) -> Vec<RuleId> {
        let op = site.op(self.graph());
        let sets = self.sets.iter().enumerate();
        sets.flat_map(|(set, rules)| rules.rules_for(op).map(move |index| RuleId { set, index })).collect()
    }

    /// Runs `look` on the program without its copies and unused values, as a rule would come to see it.
    pub(crate) fn when_tidied<T>(&mut self, look: impl FnOnce(&mut Rewriter) -> T) -> T {
        let mark = self.editor.mark();
        self.tidy_all();
        let seen = look(self);
        self.editor.roll_back(mark);
        seen
    }

    fn tidy_all(&mut self) {
        let mut mark = usize::MAX;
        while std::mem::replace(&mut mark, self.editor.mark()) != mark {
            let mut sweep = Sweep::new(self.graph());
            while sweep.next(&mut self.editor).is_some() {}
        }
    }

    /// Every firing that is possible at the current position, from any set.
    pub fn candidates(&mut self) -> Vec<(RuleId, Site)> {
        self.when_tidied(|this| {
            let mut found = Vec::new();
            for site in this.sites() {
                for rule in this.rules_at(site) {
                    let mark = this.editor.mark();
                    if !this.is_off(rule) && this.apply(rule, site, false).is_ok() {
                        found.push((rule, site));
                    }
                    this.editor.roll_back(mark);
                }
            }
            found
        })
    }

    /// Whether both exist now.
    pub fn has(&self, rule: RuleId, site: Site) -> bool {
        self.sets.get(rule.set).is_some_and(|set| rule.index < set.rules.len()) && self.has_site(site)
    }

    pub fn has_site(&self, site: Site) -> bool {
        match site {
            Site::Node(id) => (id.0 as usize) < self.graph().node_count(),
            Site::Block(id) => (id.0 as usize) < self.graph().block_count(),
        }
    }

    /// Fires one rule by hand at the current position, in place of all later steps. False if it does not apply.
    pub fn fire(&mut self, rule: RuleId, site: Site) -> bool {
        if !self.has(rule, site) {
            return false;
        }
        let (mark, later) = (self.editor.mark(), self.steps.split_off(self.position));
        self.tidy_all();
        let fired = self.try_rule(rule, site);
        if fired {
            (self.pass, self.stop) = (Pass::default(), None);
        } else {
            self.editor.roll_back(mark);
            self.steps.extend(later);
        }
        fired
    }

    /// Forgets the step before the current position, and all after it.
    pub fn undo(&mut self) {
        self.seek(self.position.saturating_sub(1));
        self.steps.truncate(self.position);
        (self.pass, self.stop) = (Pass::default(), None);
    }
}
