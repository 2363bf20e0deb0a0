// A language server around a project's own TypeScript 5 or 6, which it loads from node_modules.
//
// It differs from tsserver in the ways that a verdict needs. The client says in which project to
// check a file, so that every tsconfig counts. It loads no plugin, and watches or writes no file.
"use strict";

const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const projects = require("./projects.cjs");

const { ts, documents, read, open, projectOf, setDocument } = projects;

/** @typedef {import("typescript").Diagnostic} Diagnostic */
/** @typedef {import("typescript").LanguageService} Service */
/** @typedef {import("typescript").TextSpan} Span */
/** @typedef {{line: number, character: number}} Position */

const CANARY_TOKEN = "empryo_token_";
const FILE_CHANGED = 2;
const ERROR = 1;
const WARNING = 2;
const HINT = 4;

/** @param {string} uri */
const fileOf = (uri) => fileURLToPath(uri).split(path.sep).join("/");
/** @param {string} file */
const uriOf = (file) => pathToFileURL(file).href;

// Positions and diagnostics

/**
 * @param {string} file
 * @param {Position} position
 */
function offsetOf(file, { line, character }) {
  const text = read(file)?.text ?? "";
  const ends = [...text.matchAll(/\r\n|\r|\n/g)].map((end) => end.index + end[0].length);
  return Math.min(([0, ...ends][line] ?? text.length) + character, text.length);
}

/**
 * Return a span as a range. TypeScript also ends lines at U+2028 and U+2029, and LSP does not.
 * @param {string} file
 * @param {Span} span
 */
function rangeOf(file, { start, length }) {
  const text = read(file)?.text ?? "";
  const positionOf = (/** @type {number} */ offset) => {
    const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
    return { line: lines.length - 1, character: lines[lines.length - 1].length };
  };
  return { start: positionOf(start), end: positionOf(start + length) };
}

/** @param {Diagnostic} diagnostic */
function convert({ file, start = 0, length = 0, category, code, messageText }) {
  const { Error, Warning } = ts.DiagnosticCategory;
  return {
    range: rangeOf(file?.fileName ?? "", { start, length }),
    severity: category === Error ? ERROR : category === Warning ? WARNING : HINT,
    code,
    message: ts.flattenDiagnosticMessageText(messageText, "\n"),
  };
}

/**
 * @param {Service} service
 * @param {string} file
 */
function diagnosticsOf(service, file) {
  const found = [...service.getSyntacticDiagnostics(file), ...service.getSemanticDiagnostics(file)];
  return found.map(convert);
}

/**
 * Return the diagnostics of the statements from a file's canaries on. Before 5.6, TypeScript
 * ignores the list of statements and checks the whole file.
 * @param {ReturnType<typeof open>} project
 * @param {string} file
 */
function canaryDiagnostics(project, file) {
  const program = /** @type {any} */ (project.program());
  /** @type {import("typescript").SourceFile} */
  const source = program.getSourceFile(file);
  const start = source.text.lastIndexOf(CANARY_TOKEN);
  const statements = source.statements.filter((statement) => statement.end > start);
  return program.getSemanticDiagnostics(source, undefined, statements).map(convert);
}

// Edits

const PREFERENCES = { quotePreference: /** @type {const} */ ("auto") };
const FORMAT = ts.getDefaultFormatCodeSettings("\n");

/**
 * @param {string} file
 * @param {readonly import("typescript").TextChange[]} changes
 */
function textEdits(file, changes) {
  return changes.map(({ span, newText }) => ({ range: rangeOf(file, span), newText }));
}

/** @param {readonly import("typescript").FileTextChanges[]} files */
function workspaceEdit(files) {
  const documentChanges = files.flatMap(({ fileName, textChanges, isNewFile }) => {
    const uri = uriOf(fileName);
    const edit = { textDocument: { uri, version: null }, edits: textEdits(fileName, textChanges) };
    return isNewFile ? [{ kind: "create", uri }, edit] : [edit];
  });
  return { documentChanges };
}

/**
 * Return the actions for a whole file: organizing its imports, and adding those that it lacks.
 * @param {Service} service
 * @param {string} fileName
 */
function sourceActions(service, fileName) {
  const scope = /** @type {const} */ ({ type: "file", fileName });
  const { All, RemoveUnused, SortAndCombine } = ts.OrganizeImportsMode;
  const organized = (/** @type {import("typescript").OrganizeImportsMode} */ mode) =>
    service.organizeImports({ ...scope, mode }, FORMAT, PREFERENCES);
  const added = service.getCombinedCodeFix(scope, "fixMissingImport", FORMAT, PREFERENCES).changes;
  return [
    { title: "Organize Imports", kind: "source.organizeImports", changes: organized(All) },
    { title: "Sort Imports", kind: "source.sortImports", changes: organized(SortAndCombine) },
    {
      title: "Remove Unused Imports",
      kind: "source.removeUnusedImports",
      changes: organized(RemoveUnused),
    },
    { title: "Add all missing imports", kind: "source.addMissingImports", changes: added },
  ]
    .filter(({ changes }) => changes.length)
    .map(({ title, kind, changes }) => ({ title, kind, edit: workspaceEdit(changes) }));
}

// The protocol

/** @type {Record<string, (params: any) => unknown>} */
const handlers = {
  initialize: () => ({
    serverInfo: { name: "typescript", version: ts.version },
    capabilities: {
      textDocumentSync: 1,
      diagnosticProvider: { interFileDependencies: true, workspaceDiagnostics: false },
      referencesProvider: true,
      definitionProvider: true,
      renameProvider: true,
      hoverProvider: true,
      documentFormattingProvider: true,
      codeActionProvider: { resolveProvider: true },
    },
  }),
  shutdown: () => null,
  exit: () => process.exit(0),

  "textDocument/didOpen": ({ textDocument }) =>
    setDocument(fileOf(textDocument.uri), textDocument.text),
  "textDocument/didChange": ({ textDocument, contentChanges }) =>
    setDocument(fileOf(textDocument.uri), contentChanges[0].text),
  "textDocument/didClose": ({ textDocument }) => setDocument(fileOf(textDocument.uri)),
  "workspace/didChangeWatchedFiles"({ changes }) {
    for (const { uri, type } of changes) projects.forget(fileOf(uri), type === FILE_CHANGED);
  },

  /** Take the URI of each project's tsconfig, with the options that its scripts add. */
  "empryo/projects": (flags) =>
    projects.setConfigs(new Map(Object.keys(flags).map((uri) => [fileOf(uri), flags[uri]]))),
  /** Return the diagnostics of those of the files that a project holds, by URI. */
  "empryo/check"({ project: config, files, stray, canaries }) {
    const project = open(
      config ? fileOf(config) : undefined,
      stray ? files.map(fileOf) : undefined,
    );
    /** @type {string[]} */
    const held = files.filter((/** @type {string} */ uri) => project.holds(fileOf(uri)));
    const check = (/** @type {string} */ file) =>
      canaries ? canaryDiagnostics(project, file) : diagnosticsOf(project.service, file);
    return Object.fromEntries(held.map((uri) => [uri, check(fileOf(uri))]));
  },
  /** Return why `tsc` would reject a tsconfig, by the URI of that file or its base. */
  "empryo/checkSettings"({ project: config }) {
    const { parsed, service } = open(fileOf(config));
    const errors = parsed ? ts.getConfigFileParsingDiagnostics(parsed) : [];
    /** @type {Record<string, unknown[]>} */
    const results = {};
    for (const error of [...errors, ...service.getCompilerOptionsDiagnostics()]) {
      (results[error.file ? uriOf(error.file.fileName) : config] ??= []).push(convert(error));
    }
    return results;
  },

  "textDocument/diagnostic"({ textDocument }) {
    const file = fileOf(textDocument.uri);
    return { kind: "full", items: diagnosticsOf(projectOf(file).service, file) };
  },
  /** Search the project of each open file, since the client opens all that hold the name. */
  "textDocument/references"({ textDocument, position }) {
    const file = fileOf(textDocument.uri);
    const offset = offsetOf(file, position);
    const definitions = projectOf(file).service.getDefinitionAtPosition(file, offset) ?? [];
    const origins = [{ fileName: file, textSpan: { start: offset } }, ...definitions];
    const searched = new Set();
    const locations = new Map();
    for (const user of documents.keys()) {
      const project = projectOf(user);
      if (searched.has(project)) continue;
      searched.add(project);
      const origin = origins.find(({ fileName }) => project.program().getSourceFile(fileName));
      const uses =
        origin && project.service.getReferencesAtPosition(origin.fileName, origin.textSpan.start);
      for (const { fileName, textSpan } of uses ?? []) {
        const location = { uri: uriOf(fileName), range: rangeOf(fileName, textSpan) };
        locations.set(`${fileName}:${textSpan.start}`, location);
      }
    }
    return [...locations.values()];
  },
  "textDocument/definition"({ textDocument, position }) {
    const file = fileOf(textDocument.uri);
    const found = projectOf(file).service.getDefinitionAtPosition(file, offsetOf(file, position));
    return found?.map(({ fileName, textSpan }) => ({
      uri: uriOf(fileName),
      range: rangeOf(fileName, textSpan),
    }));
  },
  /** Rename in the project of each open file that holds this one. */
  "textDocument/rename"({ textDocument, position, newName }) {
    const file = fileOf(textDocument.uri);
    const offset = offsetOf(file, position);
    const options = { providePrefixAndSuffixTextForRename: true };
    if (!projectOf(file).service.getRenameInfo(file, offset, options).canRename) return null;
    /** @type {Record<string, Map<number, unknown>>} */
    const edits = {};
    for (const project of new Set([...documents.keys()].map((user) => projectOf(user)))) {
      if (!project.program().getSourceFile(file)) continue;
      const places = project.service.findRenameLocations(file, offset, false, false, options);
      for (const { fileName, textSpan, prefixText = "", suffixText = "" } of places ?? []) {
        const newText = prefixText + newName + suffixText;
        const edit = { range: rangeOf(fileName, textSpan), newText };
        (edits[uriOf(fileName)] ??= new Map()).set(textSpan.start, edit);
      }
    }
    const changes = Object.entries(edits).map(([uri, inFile]) => [uri, [...inFile.values()]]);
    return { changes: Object.fromEntries(changes) };
  },
  "textDocument/hover"({ textDocument, position }) {
    const file = fileOf(textDocument.uri);
    const info = projectOf(file).service.getQuickInfoAtPosition(file, offsetOf(file, position));
    return info && { contents: ts.displayPartsToString(info.displayParts) };
  },
  "textDocument/formatting"({ textDocument, options: { tabSize, insertSpaces } }) {
    const file = fileOf(textDocument.uri);
    const format = { ...FORMAT, tabSize, indentSize: tabSize, convertTabsToSpaces: insertSpaces };
    return textEdits(file, projectOf(file).service.getFormattingEditsForDocument(file, format));
  },
  "textDocument/codeAction"({ textDocument, range, context }) {
    const file = fileOf(textDocument.uri);
    const { service } = projectOf(file);
    if (context.only) return sourceActions(service, file);
    const offsets = (/** @type {{start: Position, end: Position}} */ { start, end }) =>
      /** @type {const} */ ([offsetOf(file, start), offsetOf(file, end)]);
    const fixes = context.diagnostics.flatMap((/** @type {any} */ { range, code }) =>
      service
        .getCodeFixesAtPosition(file, ...offsets(range), [code], FORMAT, PREFERENCES)
        .map((fix) => ({
          title: fix.description,
          kind: "quickfix",
          edit: workspaceEdit(fix.changes),
        })),
    );
    const [pos, end] = offsets(range);
    const refactorings = service
      .getApplicableRefactors(file, { pos, end }, PREFERENCES, "invoked")
      .flatMap(({ name, actions }) =>
        actions
          .filter((action) => !action.notApplicableReason)
          .map((action) => ({
            title: action.description,
            kind: action.kind ?? "refactor",
            data: { file, pos, end, refactor: name, action: action.name },
          })),
      );
    return [...fixes, ...refactorings];
  },
  "codeAction/resolve"(offer) {
    const { file, pos, end, refactor, action } = offer.data;
    const { service } = projectOf(file);
    const found = service.getEditsForRefactor(
      file,
      FORMAT,
      { pos, end },
      refactor,
      action,
      PREFERENCES,
    );
    return { ...offer, edit: found && workspaceEdit(found.edits) };
  },
};

/** @param {{id?: number | string, method: string, params?: unknown}} message */
function handle({ id, method, params }) {
  if (id === undefined) {
    // After a notification that failed, no answer could be trusted, so its error ends the server.
    handlers[method]?.(params);
    return;
  }
  let reply;
  try {
    reply = handlers[method]
      ? { result: handlers[method](params) ?? null }
      : { error: { code: -32601, message: `${method} is not supported` } };
  } catch (error) {
    reply = { error: { code: -32603, message: String(error) } };
  }
  const body = JSON.stringify({ jsonrpc: "2.0", id, ...reply });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

let input = Buffer.alloc(0);
process.stdin.on("data", (/** @type {Buffer} */ chunk) => {
  input = Buffer.concat([input, chunk]);
  for (let split; (split = input.indexOf("\r\n\r\n")) >= 0;) {
    const start = split + 4;
    const end = start + Number(/length: *(\d+)/i.exec(input.toString("ascii", 0, split))?.[1]);
    if (input.length < end) return;
    const message = JSON.parse(input.toString("utf8", start, end));
    input = input.subarray(end);
    handle(message);
  }
});
