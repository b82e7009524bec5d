// The report as one web page. Its charts are plain elements, so they fit any width of screen.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "programs/once-bench/report.h"
#include "programs/once-bench/verdict.h"

namespace once::bench {
namespace {

constexpr const char* kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>once-bench</title>
<style>
body { max-width: 84rem; margin: 2rem auto; padding: 0 1rem; background: #fff; color: #1f2428;
       font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h2 { margin: 2rem 0 0.25rem; }
h3 { margin: 1rem 0 0.25rem; font-size: 1rem; }
p { margin: 0 0 0.75rem; color: #57606a; }
ul { margin: 0; padding: 0.5rem 1rem 0.5rem 2rem; border-radius: 6px; background: #eef3fa; }
ul.Warning { background: #fff4d6; }
.row { display: grid; grid-template-columns: 26rem 1fr 9rem; gap: 0 1rem; align-items: center;
       margin: 0.2rem 0; font-size: 0.875rem; }
.figure { text-align: right; font-variant-numeric: tabular-nums; }
.plot { position: relative; height: 1.25rem; background: #f4f3ef; }
.plot > * { position: absolute; box-sizing: border-box; }
.bar { height: 100%; min-width: 2px; background: currentColor; }
.range { top: 25%; height: 50%; border: solid #1f2428; border-width: 0 1px;
         background: linear-gradient(#1f2428, #1f2428) center / 100% 1px no-repeat; }
.span { top: calc(50% - 1px); height: 2px; background: currentColor; }
.mark { transform: translateX(-50%); line-height: 1.25rem; white-space: nowrap; }
.axis { background: none; color: #57606a; font-size: 0.75rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.8rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.4rem; border-bottom: 1px solid #d8dee4; text-align: left;
         white-space: nowrap; }
.numeric { text-align: right; }
@media (max-width: 56rem) {
  .row { grid-template-columns: 1fr 7.5rem; margin: 0.5rem 0; }
  .name { grid-column: span 2; }
}
</style>
<h1>once-bench</h1>
)";

constexpr std::array kColours = {"#3b6fd4", "#d9651f", "#1a9486", "#9657d1", "#8a8177", "#c9457b"};

std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string List(const char* title, const std::vector<std::string>& sentences) {
  if (sentences.empty()) return "";
  std::string html = absl::StrFormat("<h2>%s</h2>\n<ul class=\"%s\">\n", title, title);
  for (const std::string& text : sentences)
    absl::StrAppend(&html, "<li>", Escaped(text), "</li>\n");
  return html + "</ul>\n";
}

// `from`, `to` and `at` are shares of a plot's width.
std::string Stretch(const char* kind, double from, double to) {
  return absl::StrFormat(R"(<span class="%s" style="left: %.2f%%; width: %.2f%%"></span>)", kind,
                         from * 100, (to - from) * 100);
}
std::string Mark(double at, const std::string& html) {
  return absl::StrFormat(R"(<span class="mark" style="left: %.2f%%">%s</span>)", at * 100, html);
}

// One row of a chart. Both members are HTML.
struct Drawing {
  std::string plot;
  std::string figure;
};

// The rows for which `draw` gives nothing are left out.
std::string Chart(Rows rows, const std::function<std::optional<Drawing>(const Row&)>& draw) {
  std::string html;
  for (const Group& load : ByLoad(rows)) {
    std::string lines;
    for (const Group& store : GroupBy(load, &Row::store)) {
      for (const Row* row : store) {
        const std::optional<Drawing> drawing = draw(*row);
        if (!drawing) continue;
        std::string name = StoreName(*row, rows);
        if (store.size() > 1) absl::StrAppend(&name, ", shards ", row->plan.shards);
        if (RepeatsBehind(*row) > 0) name += ", rate not kept";
        absl::StrAppendFormat(&lines,
                              R"(<div class="row"><div class="name">%s</div>)"
                              R"(<div class="plot" style="color: %s" aria-hidden="true">%s</div>)"
                              "<div class=\"figure\">%s</div></div>\n",
                              Escaped(name), kColours[row->store % kColours.size()], drawing->plot,
                              drawing->figure);
      }
    }
    const std::string title = LoadName(*load.front(), rows);
    if (!title.empty() && !lines.empty()) absl::StrAppend(&html, "<h3>", Escaped(title), "</h3>\n");
    html += lines;
  }
  return html;
}

// The highest throughput of any repeat, in the rows whose median is below `limit`.
double Highest(Rows rows, double limit) {
  double most = 0;
  for (const Row& row : rows) {
    if (Throughput(Median(row)) >= limit) continue;
    for (const Result& repeat : row.repeats) most = std::max(most, Throughput(repeat));
  }
  return most;
}

// Draws the rows whose median is below `limit`, to a scale of their own.
std::string Bars(Rows rows, double limit) {
  const double most = std::max(Highest(rows, limit), 1.0);
  return Chart(rows, [&](const Row& row) -> std::optional<Drawing> {
    const double median = Throughput(Median(row));
    if (median >= limit) return std::nullopt;
    Drawing drawing = {Stretch("bar", 0, median / most), Short(median, 3)};
    if (row.repeats.size() > 1) {
      const auto [slowest, fastest] = std::ranges::minmax_element(row.repeats, {}, Throughput);
      drawing.plot += Stretch("range", Throughput(*slowest) / most, Throughput(*fastest) / most);
    }
    return drawing;
  });
}

std::string ThroughputCharts(Rows rows) {
  constexpr double kNoLimit = std::numeric_limits<double>::infinity();
  std::string html =
      "<h2>Throughput</h2>\n<p>Operations a second; longer is better. A bar is the median, and "
      "its line runs from the slowest repeat to the fastest.</p>\n" +
      Bars(rows, kNoLimit);
  // Beside a store in memory, the bars of servers are too short to compare.
  const double short_bar = Highest(rows, kNoLimit) / 20;
  const auto is_short = [&](const Row& row) { return Throughput(Median(row)) < short_bar; };
  if (std::ranges::count_if(rows, is_short) > 1) {
    absl::StrAppend(&html, "<h2>The short bars, magnified</h2>\n", Bars(rows, short_bar));
  }
  return html;
}

std::string Duration(double micros) {
  // Each bound is the least that three digits would round up to the next unit.
  if (micros >= 999'500) return Short(micros / 1e6, 3) + "&nbsp;s";
  if (micros >= 999.5) return Short(micros / 1e3, 3) + "&nbsp;ms";
  return micros >= 0.9995 ? Short(micros, 3) + "&nbsp;&micro;s"
                          : Short(micros * 1e3, 3) + "&nbsp;ns";
}

std::string LatencyChart(Rows rows) {
  // Powers of ten, of microseconds.
  const auto power = [](const Result& result, double percentile) {
    return std::log10(std::max(Micros(result, percentile), 1e-3));
  };
  double least = power(Median(rows.front()), 50);
  double most = least;
  for (const Row& row : rows) {
    least = std::min(least, power(Median(row), 50));
    most = std::max(most, power(Median(row), 99.9));
  }
  const int first = static_cast<int>(std::floor(least));
  const int last = static_cast<int>(std::floor(most)) + 1;
  // The margins keep the marks at both ends inside the plot.
  const auto place = [&](double at) { return 0.05 + 0.9 * (at - first) / (last - first); };

  std::string axis;
  for (int tick = first; tick <= last; tick += (last - first + 3) / 4) {
    axis += Mark(place(tick), Duration(std::pow(10, tick)));
  }
  const std::string chart = Chart(rows, [&](const Row& row) {
    const Result& result = Median(row);
    const auto at = [&](double percentile) { return place(power(result, percentile)); };
    return Drawing{absl::StrCat(Stretch("span", at(50), at(99.9)), Mark(at(50), "&#9679;"),
                                Mark(at(99), "&#9670;"), Mark(at(99.9), "&#9650;")),
                   "p99 " + Duration(Micros(result, 99))};
  });
  return absl::StrCat(
      "<h2>Latency</h2>\n<p>&#9679;&nbsp;p50, &#9670;&nbsp;p99 and &#9650;&nbsp;p99.9, on a "
      "logarithmic scale; further left is better.</p>\n",
      chart, R"(<div class="row"><div class="name"></div><div class="plot axis">)", axis,
      "</div></div>\n");
}

std::string Table(const std::vector<Column>& columns) {
  const auto line = [&](const char* tag, const auto& text_of) {
    std::string cells;
    for (const Column& column : columns) {
      absl::StrAppendFormat(&cells, "<%s%s>%s</%s>", tag,
                            column.numeric ? R"( class="numeric")" : "", Escaped(text_of(column)),
                            tag);
    }
    return absl::StrCat("<tr>", cells, "</tr>\n");
  };
  std::string html = line("th", [](const Column& column) { return column.title; });
  for (std::size_t i = 0; i < columns.front().cells.size(); ++i) {
    html += line("td", [i](const Column& column) { return column.cells[i]; });
  }
  return absl::StrCat("<h2>All figures</h2>\n<div class=\"scroll\" tabindex=\"0\"><table>\n", html,
                      "</table></div>\n");
}

}  // namespace

std::string Html(Rows rows) {
  std::string html = absl::StrCat(kHead, "<p>", Escaped(Conditions(rows)), "</p>\n");
  if (!rows.empty()) {
    absl::StrAppend(&html, List("Verdict", Verdicts(rows)), List("Warning", Warnings(rows)),
                    ThroughputCharts(rows), LatencyChart(rows), Table(Columns(rows)));
  }
  return html + "</html>\n";
}

}  // namespace once::bench
