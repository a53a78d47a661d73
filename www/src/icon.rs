//! Icons, drawn inline on a 24 × 24 grid in the colour of their text.

use yew::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Icon {
    ArrowRight,
    Check,
    ChevronDown,
    Close,
    Copy,
    Download,
    First,
    Info,
    Last,
    Menu,
    Moon,
    Next,
    Pause,
    Play,
    Plus,
    Previous,
    Redo,
    Search,
    Shuffle,
    StepInto,
    StepOut,
    Sun,
    Undo,
    Upload,
    Warning,
}

impl Icon {
    /// Screen readers skip it, so a button that holds only an icon needs an `aria-label`.
    pub fn view(self) -> Html {
        let filled = matches!(self, Icon::Play | Icon::Pause).then_some("sf-icon-filled");
        html! {
            <svg class={classes!("sf-icon", filled)} viewBox="0 0 24 24" aria-hidden="true"><path d={self.path()} /></svg>
        }
    }

    fn path(self) -> &'static str {
        match self {
            Icon::ArrowRight => "M4 12h16M14 6l6 6-6 6",
            Icon::Check => "M4.5 12.5l5 5 10-11",
            Icon::ChevronDown => "M6 9.5l6 6 6-6",
            Icon::Close => "M6 6l12 12M18 6L6 18",
            Icon::Copy => "M9 9h11v11H9zM5 15H4V4h11v1",
            Icon::Download => "M12 4v11M7 10.5l5 5 5-5M5 20h14",
            Icon::First => "M6 5.5v13M18 5.5L11.5 12l6.5 6.5",
            Icon::Info => "M12 3a9 9 0 100 18 9 9 0 000-18zM12 11.5v5M12 7.7v.1",
            Icon::Last => "M18 5.5v13M6 5.5l6.5 6.5L6 18.5",
            Icon::Menu => "M4 7h16M4 12h16M4 17h16",
            Icon::Moon => "M20 14.5A8.5 8.5 0 119.5 4 7.5 7.5 0 0020 14.5z",
            Icon::Next => "M9 5.5l6.5 6.5L9 18.5",
            Icon::Pause => "M7 5.5h2.5v13H7zM14.5 5.5H17v13h-2.5z",
            Icon::Play => "M8.5 5.5L19 12 8.5 18.5z",
            Icon::Plus => "M12 5v14M5 12h14",
            Icon::Previous => "M15 5.5L8.5 12l6.5 6.5",
            Icon::Redo => "M15 4.5l5 5-5 5M20 9.5H9.5a5 5 0 000 10H14",
            Icon::Search => "M10.5 4a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM15.5 15.5L20 20",
            Icon::Shuffle => "M3 7h4l8 10h6M3 17h4l8-10h6M18 4l3 3-3 3M18 14l3 3-3 3",
            Icon::StepInto => "M12 3.5v11M7.5 10l4.5 4.5 4.5-4.5M10.5 19.5h3",
            Icon::StepOut => "M12 14.5v-11M7.5 8L12 3.5 16.5 8M10.5 19.5h3",
            Icon::Sun => {
                "M12 8a4 4 0 100 8 4 4 0 000-8zM12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2\
                 M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4"
            }
            Icon::Undo => "M9 4.5l-5 5 5 5M4 9.5h10.5a5 5 0 010 10H10",
            Icon::Upload => "M12 16V5M7 9.5l5-5 5 5M5 20h14",
            Icon::Warning => "M12 3.5L21.5 20h-19zM12 10v4M12 17v.1",
        }
    }
}
