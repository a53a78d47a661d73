//! What can be chosen in an input's source: one of several tensors, and the parts of a table.

use stepfold_base::diagnostic::counted;
use stepfold_protocol::Offer;
use stepfold_protocol::reduce::FormInput;
use stepfold_protocol::table::{ColumnView, Role, RowView, Switch, TableChoices, TableView};
use yew::prelude::*;

use crate::select::Select;

#[derive(PartialEq, Properties)]
pub struct SourceViewProps {
    /// The input's own.
    pub id: String,
    pub offer: Offer,
    /// What the reader skipped or assumed. They come last, so that the switches stay put as they change.
    pub notes: Vec<String>,
    pub input: FormInput,
    pub onchange: Callback<FormInput>,
}

#[component]
pub fn SourceView(SourceViewProps { id, offer, notes, input, onchange }: &SourceViewProps) -> Html {
    let id = format!("{id}-key");
    let onchoose = onchange.reform({
        let keys = offer.keys.clone();
        let input = input.clone();
        move |at: usize| FormInput { key: Some(keys[at].clone()), table: TableChoices::default(), ..input.clone() }
    });
    let choose = onchange.reform({
        let input = input.clone();
        move |choice| FormInput { table: input.table.with(&choice), ..input.clone() }
    });
    let forget = onchange.reform({
        let input = input.clone();
        move |_| FormInput { table: TableChoices::default(), ..input.clone() }
    });
    html! {
        <>
            if !offer.keys.is_empty() {
                <div class="sf-inline-choice">
                    <label class="form-text" for={id.clone()}>{ format!("One of {}", offer.keys.len()) }</label>
                    <Select {id} class="form-select-sm" names={offer.keys.clone()} {onchoose}
                        at={offer.keys.iter().position(|key| Some(key) == offer.key.as_ref())} />
                </div>
            }
            if let Some(table) = &offer.table {
                <div class="sf-table-view" role="group" aria-label="The table as it was understood">
                    { cells(table, &input.table, &choose) }
                    <div class="sf-table-switches">
                        { for table.switches.iter().map(|each| switch(each, &choose)) }
                        if !input.table.is_empty() {
                            <button type="button" class="btn btn-sm sf-tool" onclick={forget}>{ "Reset" }</button>
                        }
                    </div>
                </div>
            }
            if !notes.is_empty() {
                <div class="form-text">{ notes.join(" ") }</div>
            }
        </>
    }
}

fn switch(Switch { label, answers, chosen }: &Switch, choose: &Callback<TableChoices>) -> Html {
    let answer = |(at, (text, choice)): (usize, &(String, TableChoices))| {
        let choice = choice.clone();
        html! {
            <button type="button" aria-pressed={(*chosen == Some(at)).to_string()} onclick={choose.reform(move |_| choice.clone())}>
                { text }
            </button>
        }
    };
    html! {
        <div class={classes!("sf-table-switch", chosen.is_none().then_some("sf-undecided"))} role="group" aria-label={label.clone()}>
            <span>{ label }{ if chosen.is_none() { "?" } else { "" } }</span>
            <span class="sf-table-answers">{ for answers.iter().enumerate().map(answer) }</span>
        </div>
    }
}

fn cells(table: &TableView, chosen: &TableChoices, choose: &Callback<TableChoices>) -> Html {
    let head = |ColumnView { name, heading, is_read, toggled }: &ColumnView| {
        let choice = TableChoices { columns: Some(toggled.clone()), ..TableChoices::default() };
        // A click shows at once, before the engine has read the table again.
        let is_checked = *is_read != (chosen.columns == choice.columns);
        let label = format!("Read column {}", if heading.is_empty() { name } else { heading });
        html! {
            <th scope="col">
                <label title={label.clone()}>
                    <input type="checkbox" aria-label={label} checked={is_checked} onchange={choose.reform(move |_| choice.clone())} />
                    { name }
                </label>
            </th>
        }
    };
    html! {
        <div class="sf-table-cells" tabindex="0">
            <table>
                <thead>
                    <tr>
                        <td></td>
                        { for table.columns.iter().map(head) }
                        if table.more_columns > 0 {
                            <td class="sf-table-gap">{ format!("{} more", table.more_columns) }</td>
                        }
                    </tr>
                </thead>
                <tbody>{ for table.rows.iter().map(|each| row(each, &table.columns)) }</tbody>
            </table>
        </div>
    }
}

fn row(row: &RowView, columns: &[ColumnView]) -> Html {
    let across = columns.len().to_string();
    let is_remark = row.role == Role::Remark;
    let cell = |(at, text): (usize, &String)| {
        let is_skipped = row.role != Role::Values || !columns[at].is_read;
        let class = classes!(
            is_skipped.then_some("sf-table-skipped"),
            is_remark.then_some("sf-table-remark"),
            (row.role == Role::Header).then_some("sf-table-heading"),
            row.faulty.contains(&at).then_some("sf-table-faulty"),
        );
        html! { <td {class} colspan={is_remark.then(|| across.clone())} title={is_skipped.then_some("Skipped")}>{ text }</td> }
    };
    html! {
        <>
            if row.rows_before > 0 {
                <tr><td></td><td class="sf-table-gap" colspan={across.clone()}>{ counted(row.rows_before, "more row") }</td></tr>
            }
            <tr><th scope="row">{ row.line }</th>{ for row.cells.iter().enumerate().map(cell) }</tr>
        </>
    }
}
