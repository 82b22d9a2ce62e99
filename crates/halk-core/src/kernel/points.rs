//! A list of points, laid out so that one input can be compared with many of them at once.

use serde::{Deserialize, Serialize};

/// Points per panel: a whole number of vectors at every instruction set.
pub(super) const PANEL: usize = 16;

/// Points of equal width. They are stored in panels, each of which holds one coordinate of
/// sixteen points side by side, then the next coordinate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Listed", into = "Listed")]
pub struct Points {
    width: usize,
    len: usize,
    panels: Vec<[f64; PANEL]>,
}

impl Points {
    /// An empty list of points with `width` coordinates each.
    pub fn new(width: usize) -> Self {
        Self { width, len: 0, panels: Vec::new() }
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of coordinates of each point.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The coordinates of one point.
    pub fn get(&self, index: usize) -> impl ExactSizeIterator<Item = f64> + Clone + '_ {
        self.panel(index / PANEL).iter().map(move |lanes| lanes[index % PANEL])
    }

    /// Replaces the contents of `point` with the coordinates of one point.
    pub fn read(&self, index: usize, point: &mut Vec<f64>) {
        point.clear();
        point.extend(self.get(index));
    }

    /// Adds a point at the end.
    pub fn push(&mut self, point: &[f64]) {
        let first = self.len / PANEL * self.width;
        if self.panels.len() == first {
            self.panels.resize(first + self.width, [0.0; PANEL]);
        }
        for (lanes, coordinate) in self.panels[first..].iter_mut().zip(point) {
            lanes[self.len % PANEL] = *coordinate;
        }
        self.len += 1;
    }

    /// Removes a point. The others keep their order.
    pub fn remove(&mut self, index: usize) {
        for to in index..self.len - 1 {
            for k in 0..self.width {
                let from = to + 1;
                self.panels[to / PANEL * self.width + k][to % PANEL] =
                    self.panels[from / PANEL * self.width + k][from % PANEL];
            }
        }
        self.len -= 1;
    }

    /// Removes every point, and keeps the memory.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub(super) fn panel(&self, index: usize) -> &[[f64; PANEL]] {
        &self.panels[index * self.width..][..self.width]
    }
}

/// The saved form, which does not depend on the layout in memory.
#[derive(Serialize, Deserialize)]
struct Listed {
    width: usize,
    points: Vec<Vec<f64>>,
}

impl From<Points> for Listed {
    fn from(points: Points) -> Self {
        Self {
            width: points.width,
            points: (0..points.len).map(|index| points.get(index).collect()).collect(),
        }
    }
}

impl TryFrom<Listed> for Points {
    type Error = &'static str;

    fn try_from(listed: Listed) -> Result<Self, Self::Error> {
        if listed.points.iter().any(|point| point.len() != listed.width) {
            return Err("points of unequal width");
        }
        let mut points = Self::new(listed.width);
        listed.points.iter().for_each(|point| points.push(point));
        Ok(points)
    }
}
