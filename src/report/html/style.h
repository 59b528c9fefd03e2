// The style sheet of every page.
#pragma once

#include "report/html/markup.h"

namespace pinfold::html {

inline constexpr Literal kStyle = R"css(
:root { --page: #f4f6f9; --paper: #fff; --ink: #1b2430; --soft: #566273; --rule: #dde2e9;
  --first: #1c66b8; --second: #b85c00; --third: #7a3fa8;
  --good: #17753d; --warning: #9a5b00; --bad: #bb2525; }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #11151b; --paper: #1a2029; --ink: #e6eaf0; --soft: #a0abba; --rule: #333d4b;
    --first: #6cb0f7; --second: #f5a551; --third: #c9a0f0;
    --good: #62cb8b; --warning: #f0b752; --bad: #ff8a84; color-scheme: dark; }
}
* { box-sizing: border-box; }
body { max-width: 62rem; margin: 0 auto; padding: 1.75rem 1.25rem; background: var(--page);
  color: var(--ink); overflow-wrap: anywhere; -webkit-text-size-adjust: 100%;
  font: 15px/1.45 -apple-system, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif; }
h1, h2, p, ul, dl, dd, figure { margin: 0; padding: 0; }
h1 { font-size: 1.9rem; line-height: 1.2; letter-spacing: -.01em; }
h2 { font-size: 1.1rem; }
header { margin-bottom: 1.1rem; }
* + header { margin-top: 3rem; }
footer, .remark, .name, .detail, .legend, dt, th { color: var(--soft); }
footer, .remark, .name, .detail, .legend, th { font-size: .85rem; }
footer { margin-top: 1.25rem; text-align: center; }
section, .card { background: var(--paper); border: 1px solid var(--rule); border-radius: 10px; }
section { margin-top: .8rem; padding: 1rem 1.2rem 1.15rem; }
section > * + *, .columns > div > * + *, main > .remark { margin-top: .8rem; }
.patterns { position: absolute; width: 0; height: 0; fill: var(--second); }
.columns { display: grid; gap: .8rem 2rem;
  grid-template-columns: repeat(auto-fit, minmax(min(19rem, 100%), 1fr)); }
main > .columns { gap: 0 .8rem; }
main > .columns > div { display: grid; }
.columns figure:only-child { display: grid; height: 100%; align-content: space-between; }

.plain { --tone: var(--first); } .good { --tone: var(--good); }
.warning { --tone: var(--warning); } .bad { --tone: var(--bad); }
.status, .notes li { display: flex; gap: .55rem; align-items: flex-start; }
.status { margin-top: .35rem; font-size: 1.05rem; font-weight: 600; color: var(--tone); }
.status.plain { color: var(--soft); font-weight: 400; }
.status .sign { margin-top: 2px; }
.sign { flex: none; width: 21px; height: 21px; border: 1.5px solid; border-radius: 50%;
  color: var(--tone); font-size: 12px; font-weight: 700; line-height: 19px; text-align: center; }
.notes li + li { margin-top: .5rem; }
.facts { display: grid; grid-template-columns: fit-content(35%) 1fr; gap: .3rem 1.2rem; }

.cards { display: flex; flex-wrap: wrap; gap: .8rem; }
.card { flex: 1 1 9rem; display: flex; flex-direction: column; padding: .75rem 1rem .9rem; }
.figure { font-size: 1.45rem; font-weight: 650; line-height: 1.3; }
.card .detail { margin-bottom: auto; }
.card .meter { margin-top: .5rem; height: 6px; }
.meter { display: block; width: 100%; height: 10px; border-radius: 3px; }
td .meter { min-width: 3rem; width: 100%; contain: inline-size; }
.track { fill: var(--rule); } .solid { fill: var(--first); } .striped { fill: url(#stripes); }
.bars { display: grid; grid-template-columns: fit-content(30%) minmax(20%, 1fr) fit-content(50%);
  gap: .4rem .9rem; align-items: center; }
.bars > div { display: contents; }
.bars .value { grid-column: 3; color: var(--soft); font-variant-numeric: tabular-nums; }

table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .5rem; text-align: left; border-bottom: 1px solid var(--rule); }
th { font-weight: 600; vertical-align: bottom; overflow-wrap: normal; }
td { min-width: 4.5rem; }
tr > :first-child { padding-left: 0; } tr > :last-child { padding-right: 0; }
tbody tr:last-child td { border-bottom: 0; }
.number { min-width: 0; text-align: right; }
td.number { white-space: nowrap; }
.number + :not(.number) { padding-left: 1.5rem; }

figcaption { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: baseline; }
figcaption .detail { margin-right: auto; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; }
.legend svg { width: 24px; height: 10px; margin-right: .35rem; }
.legend .meter { display: inline-block; }
.frame { padding: 1.3rem .9rem 1.5rem 2.4rem; }
.plot { display: block; width: 100%; height: 120px; overflow: visible; }
.low .plot { height: 64px; }
.plot text { font-size: 12px; fill: var(--soft); }
.grid { stroke: var(--rule); } .axis { stroke: var(--soft); }
.line { fill: none; stroke: var(--tone); stroke-width: 2; stroke-linejoin: round;
  vector-effect: non-scaling-stroke; }
.area { fill: var(--tone); opacity: .15; }
.line0 { --tone: var(--first); }
.line1 { --tone: var(--second); stroke-dasharray: 6 3; }
.line2 { --tone: var(--third); stroke-dasharray: 2 3; }
.limit { stroke: var(--bad); stroke-width: 1.5; stroke-dasharray: 10 3 2 3; }
.marker line { stroke: var(--ink); stroke-dasharray: 1 3; }
.marker circle { fill: var(--paper); stroke: var(--ink); stroke-width: 1.5; }
.plot .marker text { fill: var(--ink); font-weight: 700; }
.bin { fill: var(--first); stroke: var(--paper); }

@media screen and (max-width: 760px) {
  .wide thead { display: none; }
  .wide tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(5.5rem, 1fr));
    gap: .2rem .6rem; padding: .6rem 0; border-top: 1px solid var(--rule); }
  .wide tr td { padding: 0; border: 0; text-align: left; white-space: normal; }
  .wide td:empty { display: none; }
  .wide td:last-child:not(.number) { grid-column: 1 / -1; }
  .wide td:first-child { grid-column: 1 / -1; font-weight: 600; }
  .wide td + td::before { content: attr(data-name); display: block; color: var(--soft);
    font-size: .8rem; }
}
@media screen and (max-width: 560px) {
  body { padding: 1rem .6rem; }
  h1 { font-size: 1.5rem; }
  section, .card { padding: .75rem .8rem; }
  table:not(.wide) { font-size: .87rem; }
  th, td { padding: .35rem .3rem; }
  .figure { font-size: 1.25rem; }
  .bars { display: block; }
  .bars > div { display: flex; flex-wrap: wrap; justify-content: space-between; gap: .1rem .6rem; }
  .bars > div + div { margin-top: .6rem; }
  .bars .meter { order: 1; }
}
@media print {
  body { max-width: none; padding: 0; background: none; font-size: 10pt; }
  section { padding: .6rem 0 0; border-width: 1px 0 0; border-radius: 0; }
  .card { flex-basis: 7rem; }
  table.wide { font-size: 8pt; }
  figure, tr, li, .card, .facts { break-inside: avoid; }
  h2, header { break-after: avoid; }
  * + header { break-before: page; }
}
)css";

}  // namespace pinfold::html
