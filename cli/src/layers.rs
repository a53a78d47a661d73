//! `stepfold diff` on models: the error layer by layer, and the layer and the cell where it begins.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use stepfold_base::shape::bracketed;
use stepfold_protocol::Agreement;
use stepfold_protocol::layers::{
    Against, GetLayer, LayerRow, OpenLayers, OpenedLayers, Precision, SavePart, share_text,
};
use stepfold_session::{Engine, Handler};

use crate::feed::Given;
use crate::input::Document;
use crate::report::{Failure, Outcome, tell};

const SESSION: &str = "layers";

#[derive(Args)]
#[command(next_help_heading = "Layer by layer")]
pub struct LayerFlags {
    /// Compare on one input, layer by layer [default: for .onnx and .tflite]
    #[arg(long)]
    layers: bool,
    /// Compare one program with itself in a lower precision
    #[arg(long, value_name = "DTYPE", value_parser = precisions())]
    pub run_in: Option<Precision>,
    /// In 8 bits, give each output channel of a weight its own scale
    #[arg(long, requires = "run_in")]
    per_channel: bool,
    /// The layer whose worst cell to print and whose part to save [default: the one that the verdict names]
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// Save the smallest part that shows the layer's difference, with its inputs, into a new folder
    #[arg(long, value_name = "FOLDER")]
    save_part: Option<PathBuf>,
}

fn precisions() -> impl TypedValueParser<Value = Precision> {
    let named = |name: String| Precision::ALL.into_iter().find(|each| each.name() == name).ok_or("no such dtype");
    PossibleValuesParser::new(Precision::ALL.map(Precision::name)).try_map(named)
}

impl LayerFlags {
    pub fn are_given(&self) -> bool {
        self.layers || self.run_in.is_some() || self.layer.is_some() || self.save_part.is_some()
    }

    pub fn run(
        self,
        engine: &mut Engine,
        first: &Document,
        second: Option<&Document>,
        given: &Given,
        out: &mut dyn Write,
    ) -> Outcome {
        if let Some(folder) = self.save_part.as_ref().filter(|folder| folder.exists()) {
            return Err(Failure::new(format!("{} is there already. Name a new folder.", folder.display())));
        }
        let against = Against {
            file: second.map(Document::source),
            run_in: self.run_in,
            per_channel: self.per_channel,
            weights: Vec::new(),
        };
        let request = OpenLayers { session: SESSION.to_owned(), model: given.opening(first), against };
        let opened = request.answer(engine).map_err(|failure| {
            match (failure.errors.first().and_then(|problem| problem.field.as_deref()), second) {
                (Some("against"), Some(second)) => second.blame(&failure.errors),
                (Some(field), _) => given.document(field).unwrap_or(first).blame(&failure.errors),
                (None, _) => failure.into(),
            }
        })?;
        opened.notes.iter().for_each(|note| tell(format_args!("note: {note}")));
        let chosen = self.layer.as_deref().map(|name| named(&opened.layers, name)).transpose()?.or(opened.landing);
        print_table(&opened, out)?;
        if let Some(layer) =
            chosen.filter(|&at| self.layer.is_some() || opened.layers[at].total > 0.0 || opened.layers[at].differs)
        {
            print_layer(engine, &opened, layer, out)?;
        }
        if let Some((folder, layer)) = self.save_part.zip(chosen) {
            save(engine, layer, &folder)?;
        }
        writeln!(out)?;
        opened.method.iter().chain(&opened.findings).try_for_each(|sentence| writeln!(out, "{sentence}"))?;
        match opened.verdict {
            Agreement::Same | Agreement::SignOfZero | Agreement::Rounding => {}
            Agreement::Value if self.run_in.is_some() => {}
            _ => return Err(Failure::new(opened.headline)),
        }
        Ok(writeln!(out, "{}", opened.headline)?)
    }
}

fn named(layers: &[LayerRow], name: &str) -> Outcome<usize> {
    let found = [1, 0].into_iter().find_map(|side| layers.iter().position(|layer| layer.names[side] == name));
    let hint = || stepfold_base::diagnostic::did_you_mean(name, layers.iter().map(|layer| &*layer.names[1]));
    found.ok_or_else(|| Failure::new(format!("No layer is named {name}.{}", hint())))
}

fn print_table(opened: &OpenedLayers, out: &mut dyn Write) -> Outcome {
    let mut heading = vec!["", "made here", "passed on", "in all"];
    heading.extend(opened.method.iter().flat_map(|_| ["clipped", "lost to 0"]));
    heading.extend(["layer", "ops"]);
    let mut rows = vec![Vec::from_iter(heading.into_iter().map(str::to_owned))];
    for (at, layer) in opened.layers.iter().enumerate() {
        let mark = match layer.differs {
            _ if opened.landing == Some(at) && (layer.differs || layer.made > 0.0) => ">",
            true if opened.method.is_none() => "!",
            _ => "",
        };
        let total = if layer.non_finite > 0 { "NaN or inf".to_owned() } else { share_text(layer.total) };
        let mut row = vec![mark.to_owned(), share_text(layer.made), share_text(layer.passed_on), total];
        row.extend(
            layer.losses.iter().flat_map(|losses| [losses.clipped.to_string(), losses.lost_to_zero.to_string()]),
        );
        row.extend([layer.names[1].clone(), both(&layer.ops)]);
        rows.push(row);
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    for row in &rows {
        let cells = Vec::from_iter(row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")));
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}

fn both([first, second]: &[String; 2]) -> String {
    if first == second { first.clone() } else { format!("{first} against {second}") }
}

fn print_layer(engine: &mut Engine, opened: &OpenedLayers, layer: usize, out: &mut dyn Write) -> Outcome {
    let row = &opened.layers[layer];
    let is_whole_run = row.shows_whole_run();
    let detail = GetLayer { session: SESSION.to_owned(), layer, is_whole_run, ..GetLayer::default() }.answer(engine)?;
    writeln!(out, "\n{}\n  {}", both(&row.names), detail.sentence)?;
    let Some(cell) = detail.cell else { return Ok(()) };
    writeln!(out, "  The worst cell is {} of {}:", bracketed(&cell.position), bracketed(&detail.grids[1].shape))?;
    let width = opened.titles.iter().map(|title| title.chars().count()).max().unwrap_or(0);
    Ok(opened
        .titles
        .iter()
        .zip(cell.values)
        .try_for_each(|(title, value)| writeln!(out, "    {title:width$}  {value}"))?)
}

fn save(engine: &mut Engine, layer: usize, folder: &Path) -> Outcome {
    let saved = SavePart { session: SESSION.to_owned(), layer, to: "part".to_owned(), zipped: false }.answer(engine)?;
    let unwritten = |error| Failure::new(format!("Cannot write to {}: {error}.", folder.display()));
    std::fs::create_dir_all(folder).map_err(unwritten)?;
    for (at, name) in saved.files.iter().enumerate() {
        std::fs::write(folder.join(name), engine.take_blob(&format!("part/{at}")).unwrap_or_default())
            .map_err(unwritten)?;
    }
    tell(format_args!("note: Saved {} in {}.", saved.files.join(", "), folder.display()));
    Ok(())
}
