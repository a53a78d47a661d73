//! Which part of a picture shows, and how large.

use stepfold_protocol::rewriting::Rect;

/// A node's tag stands above its rectangle, so the upright margin is the wider.
const MARGIN: Size = (14.0, 22.0);
const SCALES: (f64, f64) = (0.08, 4.0);
/// At this scale the smallest text, which is 13 px in the picture, is 11 px.
const LEGIBLE: f64 = 0.85;
/// The room for a picture on a sheet of A4 or Letter.
const PAPER: Size = (660.0, 760.0);

pub type Size = (f64, f64);

/// A point of the picture is drawn at `(x, y) + scale × point`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub x: f64,
    pub y: f64,
    pub scale: f64,
}

impl Camera {
    /// Shows all of `rect`. A larger frame may enlarge it more, as on a projector.
    pub fn fitting(rect: Rect, frame: Size) -> Camera {
        let room = |frame: f64, margin: f64, size: f64| (frame - 2.0 * margin) / size.max(1.0);
        let largest = (frame.1 / 220.0).clamp(1.1, SCALES.1);
        let scale = room(frame.0, MARGIN.0, rect.width).min(room(frame.1, MARGIN.1, rect.height));
        Camera::centred(rect, frame, scale.clamp(SCALES.0, largest))
    }

    /// Shows the whole picture if it can be read at that size, and otherwise the first of `foci` that fits, or the last.
    pub fn framing(bounds: Rect, foci: &[Rect], frame: Size) -> Camera {
        let whole = Camera::fitting(bounds, frame);
        if whole.scale >= LEGIBLE {
            return whole;
        }
        let fitting = foci.iter().find(|&&focus| Camera::fitting(focus, frame).scale >= LEGIBLE);
        let focus = fitting.or(foci.last()).copied().unwrap_or(Rect { height: 0.0, ..bounds });
        let near = Camera::centred(focus, frame, LEGIBLE);
        // Leaves no empty room beside one end of the picture while the other is cut off.
        let within = |at: f64, size: f64, frame: f64, margin: f64| match frame - size * near.scale {
            spare if spare >= 2.0 * margin => spare / 2.0,
            spare => at.clamp(spare - margin, margin),
        };
        Camera {
            x: within(near.x, bounds.width, frame.0, MARGIN.0),
            y: within(near.y, bounds.height, frame.1, MARGIN.1),
            ..near
        }
    }

    fn centred(rect: Rect, frame: Size, scale: f64) -> Camera {
        let x = frame.0 / 2.0 - (rect.x + rect.width / 2.0) * scale;
        Camera { x, y: frame.1 / 2.0 - (rect.y + rect.height / 2.0) * scale, scale }
    }

    pub fn moved(self, by: Size) -> Camera {
        Camera { x: self.x + by.0, y: self.y + by.1, ..self }
    }

    /// Keeps the point of the frame `around` still.
    pub fn zoomed(self, factor: f64, around: Size) -> Camera {
        let scale = (self.scale * factor).clamp(SCALES.0, SCALES.1);
        let toward = |at: f64, fixed: f64| fixed + (at - fixed) * scale / self.scale;
        Camera { x: toward(self.x, around.0), y: toward(self.y, around.1), scale }
    }

    pub fn shows(self, rect: Rect, frame: Size) -> bool {
        let (left, top) = (self.x + rect.x * self.scale, self.y + rect.y * self.scale);
        left >= 0.0
            && top >= 0.0
            && left + rect.width * self.scale <= frame.0
            && top + rect.height * self.scale <= frame.1
    }

    pub fn transform(self) -> String {
        format!("translate({:.1}px, {:.1}px) scale({:.3})", self.x, self.y, self.scale)
    }
}

/// The camera and the frame for printing, which leaves no time to measure.
pub fn on_paper(bounds: Rect, foci: &[Rect]) -> (Camera, Size) {
    let frame = (PAPER.0, (bounds.height + 2.0 * MARGIN.1).min(PAPER.1));
    (Camera::framing(bounds, foci, frame), frame)
}

/// The smallest rectangle around all of them.
pub fn around(rects: impl Iterator<Item = Rect>) -> Option<Rect> {
    rects.reduce(|a, b| {
        let (x, y) = (a.x.min(b.x), a.y.min(b.y));
        Rect { x, y, width: (a.x + a.width).max(b.x + b.width) - x, height: (a.y + a.height).max(b.y + b.height) - y }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME: Size = (800.0, 600.0);

    #[test]
    fn a_small_picture_shows_whole_and_a_tall_one_shows_its_focus_legibly() {
        let small = Rect { x: 0.0, y: 0.0, width: 300.0, height: 400.0 };
        assert!(Camera::framing(small, &[], FRAME).shows(small, FRAME));
        let focus = Rect { x: 50.0, y: 7000.0, width: 100.0, height: 60.0 };
        let camera =
            Camera::framing(Rect { height: 9000.0, ..small }, &[Rect { height: 7100.0, ..small }, focus], FRAME);
        assert!(camera.shows(focus, FRAME) && camera.scale >= LEGIBLE);
    }

    #[test]
    fn zooming_keeps_the_point_under_the_pointer() {
        let zoomed = Camera { x: 10.0, y: 20.0, scale: 1.0 }.zoomed(2.0, (110.0, 120.0));
        assert_eq!(zoomed, Camera { x: -90.0, y: -80.0, scale: 2.0 });
    }
}
