// One problem: what was asked, what was seen, and each reply with its verdict.

const STATUSES = {
  correct: ["✓", "Correct"],
  wrong: ["✗", "Wrong"],
  no_answer: ["–", "No answer"],
  undecided: ["?", "Undecided"],
  unscored: ["!", "Unscored"],
};
const JUDGEMENTS = {
  answer: "The judge's verdict",
  error: "Kind of error",
  category: "Approach",
  steps: "Steps found",
  step_marks: "Marks for the steps",
};
// Another project's judge is asked under that project's name and one of these stages.
const PROJECTS = { vlmevalkit: "VLMEvalKit's judge", authors: "The authors' judge" };
const STAGES = { extract: "the answer that it read", score: "its mark", option: "the option that it read" };
// For each style of perception, the titles of its two steps.
const DESCRIPTIONS = {
  facts: ["EI: the given values, as perception read them", "RP: the properties that perception derived"],
  caption: ["The perception model's caption"],
  tikz: ["The picture as TikZ code, which is never run"],
  attempt: ["The perception model's caption", "The perception model's own attempt"],
};
const ENDINGS = { followup_limit_reached: "The solver asked again when it had no questions left, and gave no answer." };

const heading = (text) => element("h4", {}, text);
const note = (...text) => element("p", { class: "note" }, text);
const caveat = (text) => element("span", { class: "caveat" }, text);
const failure = (text) => text && element("p", { class: "failure prose plain" }, `Failed: ${text}`);
const inWords = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
const quote = (...content) => element("div", { class: "quote" }, content);

function mark(status, { spelt } = {}) {
  const [sign, name] = STATUSES[status];
  const label = spelt ? {} : { role: "img", "aria-label": name, title: name };
  return element("span", { class: `status ${status}`, ...label }, spelt ? `${sign} ${name}` : sign);
}

// Its content is built at the first opening, which keeps stepping through problems quick.
function fold(summary, content, attributes = {}) {
  const body = element("div", {});
  const toggle = () => {
    if (!body.hasChildNodes()) fill(body, [content()]);
  };
  if (attributes.open) toggle();
  return element("details", { ...attributes, toggle }, element("summary", {}, summary), body);
}

function picture(hash, label) {
  const zoom = ({ currentTarget: button }) => {
    button.ariaPressed = button.ariaPressed !== "true";
  };
  const figure = element("figure", {}, label && element("figcaption", {}, label));
  stored(`image-${hash}`).then((webp) => {
    const image = element("img", { src: webp && `data:image/webp;base64,${webp}`, alt: label || "Diagram" });
    figure.prepend(
      webp
        ? element("button", { click: zoom, "aria-pressed": "false", title: "Enlarge" }, image)
        : element("div", { class: "missing" }, `Image missing (${hash.slice(0, 8)})`),
    );
  });
  return figure;
}

// Everything that the model was asked stands together, ahead of what was made of it.
function statement({ item, perception: seen, correction, lacks_images: lacksImages }, perception) {
  const labelOf = (index) => (item.labels === "numbers" ? index + 1 : String.fromCharCode(65 + index));
  const pictures = item.images.map((hash, index) => picture(hash, item.image_labels[index]));
  const own = item.choices.map((_, index) => pictures[item.image_labels.indexOf(`option ${labelOf(index)}`)]);
  const options = item.choices.map((choice, index) => {
    const gold = item.gold_indices?.includes(index);
    const words = !(own[index] && choice === "(an image)") && value(choice);
    return element("div", { class: gold && "gold" }, element("b", {}, `${labelOf(index)}.`), words, own[index], gold && mark("correct"));
  });
  const asked = element(
    "div",
    { class: "statement" },
    element("div", {}, heading("Question"), item.question ? prose(item.question) : note("The question is in the image.")),
    element("div", { class: "pictures" }, pictures.filter((one) => !own.includes(one))),
    element("div", { class: own.some(Boolean) ? "options pictured" : "options", dir: direction(item.question) }, options),
  );
  return [
    asked,
    lacksImages && note("A picture of this problem was not found when its reply was imported."),
    !perception && !item.gold_indices && [heading("Reference answer"), value(item.gold)],
    correction && corrected("The gold was corrected", correction, element("b", {}, "It was"), value(correction.original_gold)),
    item.solution && fold("Reference solution", () => prose(item.solution)),
    seen && descriptions(seen),
  ];
}

function descriptions({ style = "facts", ei, rp, ei_calls: first, rp_calls: second, error }) {
  const titles = DESCRIPTIONS[style];
  return [description(titles[0], ei, first, style === "tikz" ? code : prose), description(titles[1], rp, second), failure(error)];
}

// Without the fence that a model may have put around it.
const code = (text) => element("div", { class: "code" }, plain(text.replace(/^ *```.*\n?/gm, "").trim()));

function corrected(title, { reason }, ...original) {
  const was = original.length > 0 && element("div", { class: "options" }, element("div", {}, original));
  return quote(heading(title), was, element("p", { dir: "auto" }, reason));
}

function description(title, text, calls, draw = prose) {
  const cut = calls.some((call) => call.reply.finish_reason === "length");
  const changed = calls.map((call) => changedPictures(call.reply));
  return text !== undefined && [element("h4", {}, title, " ", cut && caveat("truncated"), changed), draw(text)];
}

function changedPictures(reply) {
  return Object.values(reply.changed_pictures ?? {}).map((change) => caveat(`picture sent as ${change}`));
}

// In a structured answer the reasoning is inside the JSON, where it is neither typeset nor easy to read.
function explanation(json) {
  try {
    const said = JSON.parse(json.slice(json.indexOf("{"), json.lastIndexOf("}") + 1));
    const text = said.steps_summary ?? said.arguments.rationale;
    return text.trim() && prose(text);
  } catch {
    return null;
  }
}

function reply({ text, reasoning, error }, { mayBeEmpty = false } = {}) {
  // The protocol's JSON doubles its backslashes, which no typesetter should read.
  const start = text.search(/<<(?:TOOL|FINAL)>>/);
  const [words, json] = start < 0 ? [text, ""] : [text.slice(0, start), text.slice(start)];
  return [
    reasoning && fold("Reasoning", () => prose(reasoning), { open: view.terms.some(({ pattern }) => pattern.test(reasoning.toLowerCase())) }),
    words.trim() && prose(words),
    json && [explanation(json), plain(json)],
    failure(error) || (!text.trim() && !mayBeEmpty && note("The reply is empty.")),
  ];
}

function conversation(tool) {
  if (tool.tool === "followups") return followUps(tool);
  const turns = tool.turns.map((turn, index) => [
    heading(`Message ${index + 1}`),
    reply(turn.reply),
    (turn.result || turn.feedback || turn.screenshot) &&
      quote(
        element("h4", {}, turn.kind === "tool" ? "Tool " : "Reminder ", turn.error_code && caveat(turn.error_code)),
        plain(turn.result || turn.feedback || ""),
        turn.screenshot && picture(turn.screenshot, "Screenshot"),
        turn.description && description("As described", turn.description.reply.text, [turn.description]),
      ),
  ]);
  return [turns, tool.error && note(`The conversation ended with ${tool.error}.`)];
}

// A message, with its question set apart. What follows a question never reaches the conversation.
function followUp(turn) {
  const asked = turn.arguments?.question;
  const { text } = turn.reply;
  const tags = [...text.matchAll(/<ask>((?:(?!<ask>)[^])*?)<\/ask>/gi)];
  const tag = asked && tags.find((found) => found[1].trim() === asked);
  if (!asked) {
    const reminder = turn.error_code && quote(element("h4", {}, "Reminder ", caveat("malformed question")), plain(turn.result));
    return [reply(turn.reply), reminder];
  }
  const [before, after] = tag ? [text.slice(0, tag.index), text.slice(tag.index + tag[0].length)] : [text, ""];
  const seen = turn.description;
  return [
    reply({ ...turn.reply, text: before }, { mayBeEmpty: true }),
    quote(
      heading("Question to the perception model"),
      prose(asked),
      seen && [description("Its answer", seen.reply.text, [seen]), failure(seen.reply.error)],
    ),
    after.trim() && fold("What the solver wrote after its question, which was dropped", () => prose(after)),
  ];
}

function followUps({ turns, error }) {
  const messages = turns.map((turn, index) => [turns.length > 1 && heading(`Message ${index + 1}`), followUp(turn)]);
  return [messages, error && note(ENDINGS[error] ?? "The perception model gave no answer, so the conversation ended.")];
}

function partVerdict({ gold, status, extracted }) {
  const taken = status !== "correct" && extracted && [element("b", {}, "Answer taken"), value(extracted)];
  return element("div", {}, mark(status), value(gold), taken);
}

function verdict(title, { status, extracted, reason, rule, parts }, item) {
  const taken = item.labels === "numbers" && /^[1-4]$/.test(extracted) ? "Option taken" : "Answer taken";
  return quote(
    element("h4", {}, title, " ", mark(status, { spelt: true })),
    extracted && element("div", { class: "options" }, element("div", {}, element("b", {}, taken), value(extracted))),
    parts && element("div", { class: "options parts" }, parts.map(partVerdict)),
    rule && note(reason, " ", element("code", {}, rule)),
  );
}

function judgeTitle(key) {
  const [project, ...rest] = key.split(" ");
  const stage = rest.join(" ");
  return JUDGEMENTS[key] ?? (stage ? `${PROJECTS[project] ?? project}: ${STAGES[stage] ?? stage}` : inWords(key));
}

// The parts of an answer stand under the verdict instead.
const judgeSaid = (answer) => Object.entries(answer ?? {}).filter(([name, said]) => name !== "parts" && said !== null);

function judgement([key, { answer, error, replies }]) {
  const field = ([name, said]) => {
    if (name === "output") return plain(said);
    const text = name === "verdict" ? STATUSES[said]?.[1] ?? said : Array.isArray(said) ? said.join(" | ") : said;
    const drawing = name.endsWith("answer") ? value : prose;
    return element("div", { class: "options" }, element("div", {}, element("b", {}, inWords(name)), drawing(String(text))));
  };
  return quote(
    heading(`${judgeTitle(key)} (model-labelled)`),
    judgeSaid(answer).map(field),
    failure(error),
    error && fold("What the judge said", () => replies.map((said) => reply(said))),
  );
}

function importedJudgement([key, output]) {
  return quote(heading(`${judgeTitle(key)}, as the file has it`), output ? plain(output) : note("Nothing."));
}

const userLabel = ({ kind, reason }) => quote(heading(`Kind of error (user-labelled): ${inWords(kind)}`), reason && element("p", { dir: "auto" }, reason));

const theirMark = ({ correct, extracted }, item) => verdict("The file's own mark", { status: correct ? "correct" : "wrong", extracted }, item);

function facts(found) {
  const lists = { Matched: found.matched, Missed: found.missed, Extra: found.extra };
  return quote(Object.entries(lists).map(([name, list]) => [heading(name), plain(list.join("\n") || "none")]));
}

function messages(prompt) {
  const part = ({ text }) => plain(text ?? "[image]");
  return prompt.map(({ role, content }) => quote(heading(role), content.map(part)));
}

function attemptTitle({ step, repeat = 0 }, attempts, perception) {
  if (perception) return step ? "RP" : "EI";
  const unhinted = attempts.some((other) => other.step) ? "Without a hint" : "Reply";
  const title = step ? `With hint ${step}` : unhinted;
  return attempts.at(-1).repeat ? `${title}, draw ${repeat + 1}` : title;
}

function attemptOf(item, attempt, open, attempts, perception) {
  const summary = [
    element("b", {}, attemptTitle(attempt, attempts, perception)),
    mark(attempt.verdict.status, { spelt: true }),
    attempt.their_mark?.correct === (attempt.verdict.status !== "correct") && caveat("the file marks it otherwise"),
    attempt.undescribed && caveat("undescribed"),
    attempt.hint_states_answer && caveat("the hint states the answer"),
    attempt.reply.finish_reason === "length" && caveat("truncated"),
    changedPictures(attempt.reply),
  ];
  const content = () => [
    !perception && attempt.hint && [heading("Hint"), prose(attempt.hint), heading("Reply")],
    attempt.tool?.turns.length ? conversation(attempt.tool) : !attempt.undescribed && reply(attempt.reply),
    attempt.markings.length
      ? attempt.markings.map((own) => verdict(`Verdict of the ${own.marking} marking`, own, item))
      : verdict("Verdict", attempt.verdict, item),
    attempt.their_mark && theirMark(attempt.their_mark, item),
    attempt.rule_verdict && verdict("The rules had said", attempt.rule_verdict, item),
    attempt.correction && [
      corrected("Why the verdict was corrected", attempt.correction),
      verdict("Before the correction", attempt.correction.original_verdict, item),
    ],
    attempt.error_label && userLabel(attempt.error_label),
    Object.entries(attempt.judgements).map(judgement),
    Object.entries(attempt.their_judgements ?? {}).map(importedJudgement),
    attempt.facts && facts(attempt.facts),
    attempt.prompt.length > 0 && fold("The prompt as sent", () => messages(attempt.prompt)),
    !perception && !attempt.reply.error && !attempt.undescribed && note("Reply code, for corrections: ", element("code", {}, attempt.code)),
  ];
  return fold(summary, content, { class: "attempt", open });
}

function problem(details, perception, opened) {
  const { item, attempts } = details;
  return [
    statement(details, perception),
    heading("Replies"),
    attempts.map((attempt, index) => attemptOf(item, attempt, opened.includes(index), attempts, perception)),
  ];
}
