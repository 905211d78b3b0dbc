//! The dashboard's charts, as SVG. They hold only numbers, dates and words of ours.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{Datelike as _, NaiveDate};
use plotters::prelude::*;
use smem_lessons::measure::Effect;

const HEIGHT: u32 = 190;

/// How a page wants its charts.
#[derive(Clone, Copy)]
pub struct Look {
    pub width: u32,
    pub is_dark: bool,
}

struct Line {
    name: Option<&'static str>,
    /// By the day's number.
    points: Vec<(i32, f64)>,
    is_muted: bool,
}

fn day(date: &str) -> Option<i32> {
    date.parse::<NaiveDate>()
        .ok()
        .filter(|date| (1970..3000).contains(&date.year()))
        .map(|date| date.num_days_from_ce())
}

/// The axis starts at 0. `mark` is a day to draw a rule at.
fn draw(look: Look, lines: &[Line], top: f64, unit: &str, mark: Option<i32>) -> Result<Option<String>> {
    let days = || lines.iter().flat_map(|line| &line.points).map(|(day, _)| *day);
    let Some((first, last)) = days().min().zip(days().max()) else { return Ok(None) };
    let (first, last) = (first.min(mark.unwrap_or(first)), last.max(mark.unwrap_or(last)));
    let [text, grid, accent] = match look.is_dark {
        true => [RGBColor(0xa0, 0xab, 0xb8), RGBColor(0x31, 0x3a, 0x46), RGBColor(0x7d, 0xb8, 0xf5)],
        false => [RGBColor(0x56, 0x61, 0x6e), RGBColor(0xe3, 0xe7, 0xec), RGBColor(0x1a, 0x5f, 0xa8)],
    };
    let (mut svg, width, margin) = (String::new(), look.width.clamp(240, 1600), 1 + (last - first) / 25);
    {
        let area = SVGBackend::with_string(&mut svg, (width, HEIGHT)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder
            .margin_top(if mark.is_some() { 30 } else { 10 })
            .margin_right(34)
            .x_label_area_size(26)
            .y_label_area_size(48);
        let mut chart = builder.build_cartesian_2d(first - margin..last + margin, 0.0..top)?;
        let (font, date) = (("sans-serif", 15).into_font().color(&text), |day: &i32| {
            NaiveDate::from_num_days_from_ce_opt(*day).unwrap_or_default().to_string()
        });
        let amount =
            |value: &f64| if value.fract() == 0.0 { format!("{value}{unit}") } else { String::new() };
        let mut mesh = chart.configure_mesh();
        // With no light lines at all, plotters never finds a step for an axis of whole numbers.
        mesh.disable_x_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .bold_line_style(grid)
            .axis_style(text)
            .label_style(font.clone());
        mesh.x_labels(width as usize / 110)
            .y_labels(5)
            .x_label_formatter(&date)
            .y_label_formatter(&amount)
            .draw()?;
        // The legend has a row of its own, since a line may run anywhere in the chart.
        let mut legend_at = 54;
        for line in lines.iter().filter(|line| !line.points.is_empty()) {
            let colour = if line.is_muted { text } else { accent };
            // A run of many days is clearer with no dots.
            let series = LineSeries::new(line.points.iter().copied(), colour.filled().stroke_width(2))
                .point_size(if line.name.is_some() { 4 } else { 0 });
            chart.draw_series(series)?;
            if let Some(name) = line.name {
                area.draw(&Circle::new((legend_at, 10), 4, colour.filled()))?;
                area.draw(&Text::new(name, (legend_at + 10, 5), font.clone()))?;
                legend_at += 80;
            }
        }
        if let Some(day) = mark {
            chart.draw_series(DashedLineSeries::new([(day, 0.0), (day, top)], 4, 4, text.into()))?;
        }
        area.present()?;
    }
    Ok(Some(svg))
}

/// The share of sessions that failed, before a rule and after it. Every rule's has the same scale.
pub fn effect(look: Look, effect: &Effect) -> Result<Option<String>> {
    let line = |(side, name): (usize, _)| {
        let points = effect.trend_days[side]
            .iter()
            .zip(&effect.trend[side])
            .filter_map(|(date, rate)| Some((day(date)?, 100.0 * rate.clamp(0.0, 1.0))));
        // Several runs of one day are one point.
        let points = Vec::from_iter(points);
        let mean =
            |run: &[(i32, f64)]| (run[0].0, run.iter().map(|(_, rate)| rate).sum::<f64>() / run.len() as f64);
        Line {
            name: Some(name),
            points: points.chunk_by(|a, b| a.0 == b.0).map(mean).collect(),
            is_muted: side == 0,
        }
    };
    draw(look, &[(0, "Before"), (1, "After")].map(line), 100.0, "%", day(&effect.since))
}

/// A running total, in steps, up to `today`.
pub fn running_total(look: Look, totals: &BTreeMap<String, u64>, today: &str) -> Result<Option<String>> {
    let (mut points, mut sum) = (Vec::new(), 0.0);
    for (day, so_far) in totals.iter().filter_map(|(date, so_far)| Some((day(date)?, *so_far as f64))) {
        points.extend([(day - 1, sum), (day, so_far)]);
        sum = so_far;
    }
    points.extend(
        day(today)
            .filter(|today| points.last().is_some_and(|(last, _)| last < today))
            .map(|today| (today, sum)),
    );
    let top = points.iter().fold(4.0, |top: f64, (_, sum)| top.max(1.1 * sum));
    draw(look, &[Line { name: None, points, is_muted: false }], top, "", None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_a_client_sends_can_be_drawn() {
        let days = ["0001-01-01", "1970-01-01", "2026-03-01", "2999-12-31", "soon"].map(str::to_owned);
        // The first day's total and that of the others. One that falls is sent when mistakes recur.
        let totals = [(0, 1, 1), (0, 1, 2), (640, 0, 0), (640, 5, 0), (u32::MAX, u64::MAX, u64::MAX)];
        for (width, first, later) in totals {
            for days in [&days[2..3], &days[..]] {
                let chart = running_total(
                    Look { width, is_dark: false },
                    &days.iter().cloned().zip([first, later, later, later, later]).collect(),
                    "2026-03-01",
                );
                assert!(chart.unwrap().unwrap().contains("<polyline"));
            }
        }
    }
}
