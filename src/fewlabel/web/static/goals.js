// The page's words for each goal. The job's message, its certificate and its next steps come worded from the server.

import { count, number, percent } from "./dom.js";

/**
 * By goal: its `name` and what it is `for`, its `cost`, the label of its error `level` if it has one, its `limit` in
 * short, what its random rows `show`, and the heading of a job that is `certified`.
 */
export const GOALS = {
  most: {
    name: "Certify most rows",
    for: "The machine labels as many rows as it safely can. The others keep a guess.",
    cost: "It often takes a few hundred answers, and more at a stricter level.",
    level: "Most wrong labels among the certified rows, in percent",
    limit: ({ max_error }) => (max_error === null ? "No audit" : `${percent(max_error)} error`),
    show: ({ max_error }) => `that at most ${percent(max_error)} are wrong`,
    certified: ({ certified }) => `${count(certified, "row")} certified`,
  },
  all: {
    name: "Finish the whole file",
    for: "The machine labels the safe rows, and you answer the doubtful rest.",
    cost: "It takes an audit and an answer for each doubtful row, which on hard data is most of the file.",
    level: "Most wrong labels in the whole file, in percent",
    limit: ({ max_error }) => `Whole file at ${percent(max_error)} error`,
    show: ({ max_error }) => `that at most ${percent(max_error)} of the file is wrong once you have answered the rest`,
    certified: () => "The whole file is certified",
  },
  each: {
    name: "Certify each class",
    for: "The error level holds within every class that is certified.",
    cost: "It takes an audit for each class, so the answers grow with the classes.",
    level: "Most wrong labels within each class, in percent",
    limit: ({ max_error }) => `${percent(max_error)} error in each class`,
    show: ({ max_error }) => `that at most ${percent(max_error)} are wrong within each class`,
    certified: ({ certified }) => `${count(certified, "row")} certified, class by class`,
  },
  find: {
    name: "Find one class",
    for: "Label nearly all rows of one class, however rare, and certify how many are missed.",
    cost: "It takes a search and then random rows: the rarer the class, the larger a part of the file.",
    limit: ({ find, min_recall }) => `Find ${percent(min_recall)} of “${find}”`,
    show: ({ find, min_recall }) => `that at least ${percent(min_recall)} of all “${find}” is found`,
    certified: ({ find, min_recall }) => `At least ${percent(min_recall)} of “${find}” found`,
  },
  measure: {
    name: "Only measure",
    for: "Estimate how good the machine's labels are, and how common each class is. Nothing is certified.",
    cost: "It takes the whole budget, or else several hundred answers.",
    limit: () => "Only measure",
    show: () => "how good they are",
    certified: ({ certified }) => `${count(certified, "row")} certified`,
  },
};

/** The goal and its limits in short: "5% error, budget 600". */
export const limitsInWords = (state) =>
  `${GOALS[state.goal].limit(state)}, ${state.budget === null ? "no budget" : `budget ${number(state.budget)}`}`;

/** The names of the stages. Measuring takes the place of the audit, and finishing that of learning. */
export const stageNames = ({ goal, measuring, finishing }) => ({
  learning: finishing ? "Finish" : goal === "find" ? "Search" : "Learn",
  auditing: measuring || goal === "measure" ? "Measure" : "Audit",
  done: "Done",
});

/** Say why the open question is asked, unless it is to learn from. */
export function whyAsked({ stage, goal, measuring, finishing }) {
  if (stage !== "auditing") return finishing ? "Too doubtful for the machine" : "";
  if (measuring) return "Random row: no hints, and a skip widens the intervals";
  return `Audit: no hints, and a skip counts as ${goal === "find" ? "a miss" : "an error"}`;
}
