// The files and programs behind `server.cjs`. Memory is bounded however many projects there are.
"use strict";

const { createHash } = require("node:crypto");
const path = require("node:path");
const v8 = require("node:v8");

// Left alone, the heap grows to four times what is in use before it is collected.
v8.setFlagsFromString("--heap-growing-percent=50");

/** @type {typeof import("typescript")} */
const ts = require(path.resolve("node_modules/typescript/lib/typescript.js"));

/** How many projects keep their types, which take far more memory than their syntax trees. */
const MAX_TYPED_PROJECTS = 3;
/** How many characters of source all loaded projects may hold. Shared files count once. */
const MAX_LOADED_TEXT = 48e6;
const STRAY_OPTIONS = {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  jsx: ts.JsxEmit.Preserve,
  strict: true,
  esModuleInterop: true,
  resolveJsonModule: true,
  allowImportingTsExtensions: true,
};
/** What strays change in the options that they borrow, so that each of them is checked. */
const STRAY_OVERRIDES = {
  allowJs: true,
  checkJs: true,
  skipLibCheck: false,
  noCheck: false,
  composite: false,
  declaration: false,
  isolatedDeclarations: false,
  rootDir: undefined,
  moduleDetection: ts.ModuleDetectionKind.Force,
};
/** Nothing says where JavaScript runs, so it gets the globals of every standard. */
const JAVASCRIPT_OVERRIDES = { lib: ["lib.esnext.d.ts", "lib.dom.d.ts"] };

// Files

/** @typedef {{text: string, version: string}} Content */
/** @type {Map<string, Content>} */
const documents = new Map();
/** @type {Map<string, Content | undefined>} */
const onDisk = new Map();
/** @type {Map<string, unknown>[]} */
const lookups = [];
/** Counts every change. */
let revision = 0;
/** Counts the changes after which an import may lead elsewhere. */
let layout = 0;

/** @param {string} text */
const contentOf = (text) => ({ text, version: createHash("sha1").update(text).digest("hex") });

/** @param {string} file */
function read(file) {
  if (!documents.has(file) && !onDisk.has(file)) {
    const text = ts.sys.readFile(file);
    onDisk.set(file, text === undefined ? undefined : contentOf(text));
  }
  return documents.get(file) ?? onDisk.get(file);
}

/**
 * Return `look` with its answers kept until the layout changes.
 * @template T
 * @param {(name: string) => T} look
 * @returns {(name: string) => T}
 */
function cached(look) {
  const answers = new Map();
  lookups.push(answers);
  return (name) => (answers.has(name) ? answers : answers.set(name, look(name))).get(name);
}

const realpath = cached(ts.sys.realpath ?? String);
const IN_BUILD_FOLDER =
  /^(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)\/(?:dist|build|lib|out)(?:\/(.*))?$/;

/**
 * For a path in the build folder of a workspace's package, return its `src` and the rest of it.
 * @param {string} file
 * @returns {{sources: string, rest: string} | undefined}
 */
function inWorkspaceBuild(file) {
  const [, link, rest = ""] = IN_BUILD_FOLDER.exec(file) ?? [];
  const folder = link && realpath(link).split(path.sep).join("/");
  if (!folder || folder.includes("/node_modules/") || !ts.sys.directoryExists(`${folder}/src`)) {
    return undefined;
  }
  // Under another package's options, its own aliases would lead elsewhere.
  const { pathsBasePath, baseUrl } = parseConfig(`${folder}/tsconfig.json`)?.options ?? {};
  const hasAliases = [pathsBasePath, baseUrl].some((base) => `${base}/`.startsWith(`${folder}/`));
  return hasAliases ? undefined : { sources: `${folder}/src`, rest };
}

/**
 * The folders of the sources that stand in for declarations. `tsc` would not check them there.
 * @type {Set<string>}
 */
const builtSources = new Set();

/** Return the source of a workspace's built declarations, which are missing or lack the edit. */
const sourceOf = cached((file) => {
  const built = inWorkspaceBuild(file);
  const parts = built && /^(.+)\.d\.[cm]?ts$/.exec(built.rest)?.[1].split("/");
  if (!parts) return undefined;
  // The first folders may name a format, as in `dist/esm/index.d.ts`.
  const stems = parts.slice(0, 3).map((_, skipped) => parts.slice(skipped));
  const isFormat = (/** @type {string} */ name) => /^(es\w*|[cm]js|\w*types|src|modern)$/.test(name);
  const source = stems
    .filter((_, skipped) => parts.slice(0, skipped).every(isFormat))
    .flatMap((stem) => [".ts", ".tsx", ".mts", "/index.ts"].map((end) => stem.join("/") + end))
    .map((name) => `${built.sources}/${name}`)
    .find(ts.sys.fileExists);
  if (source) builtSources.add(built.sources);
  return source;
});

// Such declarations appear as links to their sources.
const system = {
  fileExists: cached((file) => ts.sys.fileExists(file) || Boolean(sourceOf(file))),
  directoryExists: cached((name) => ts.sys.directoryExists(name) || !!inWorkspaceBuild(name)),
  realpath: (/** @type {string} */ file) => sourceOf(file) ?? realpath(file),
  readFile: (/** @type {string} */ file) => read(file)?.text,
  getDirectories: ts.sys.getDirectories,
  readDirectory: ts.sys.readDirectory,
  getCurrentDirectory: ts.sys.getCurrentDirectory,
};

const parseConfig = cached((file) =>
  ts.getParsedCommandLineOfConfigFile(file, undefined, {
    ...system,
    useCaseSensitiveFileNames: ts.sys.useCaseSensitiveFileNames,
    onUnRecoverableConfigFileDiagnostic() {},
  }),
);

// Projects

// This is how `tsc` parses comments: only where they can cause an error.
const jsDocParsingMode = ts.JSDocParsingMode?.ParseForTypeErrors;
const registry = ts.createDocumentRegistry(
  ts.sys.useCaseSensitiveFileNames,
  ts.sys.getCurrentDirectory(),
  jsDocParsingMode,
);
/**
 * The loaded projects, the most recently used last.
 * @type {Map<string, Project>}
 */
const loaded = new Map();
/**
 * The tsconfig files that the client counts as projects, each with its further options.
 * @type {Map<string, object>}
 */
let configs = new Map();

/** The program of one tsconfig, or of *strays*: files that only borrow its options. */
class Project {
  /**
   * @param {string | undefined} config
   * @param {string[] | undefined} strays
   */
  constructor(config, strays) {
    this.config = config;
    this.strays = strays;
    this.hasTypes = false;
    this.generation = 0;
    this.layout = layout;
    /** @type {readonly import("typescript").SourceFile[]} */
    this.sources = [];
    const host = {
      ...system,
      jsDocParsingMode,
      useCaseSensitiveFileNames: () => ts.sys.useCaseSensitiveFileNames,
      getDefaultLibFileName: ts.getDefaultLibFilePath,
      getProjectVersion: () => `${revision} ${this.generation} ${this.strays}`,
      getCompilationSettings: () => this.options(),
      getScriptFileNames: () => this.rootFiles(),
      getProjectReferences: () => this.parsed?.projectReferences,
      getScriptVersion: (/** @type {string} */ file) => read(file)?.version ?? "",
      getScriptSnapshot(/** @type {string} */ file) {
        const content = read(file);
        return content && ts.ScriptSnapshot.fromString(content.text);
      },
      hasInvalidatedResolutions: () => this.layout !== layout,
      // Built declarations would not have the edit.
      useSourceOfProjectReferenceRedirect: () => true,
    };
    this.service = ts.createLanguageService(host, registry);
  }

  get parsed() {
    return this.config ? parseConfig(this.config) : undefined;
  }

  options() {
    // A plain copy would lose the tsconfig's syntax tree, which is not enumerable.
    const own = Object.getOwnPropertyDescriptors(this.parsed?.options ?? STRAY_OPTIONS);
    const isJavaScript = this.strays?.every((file) => /\.[cm]?jsx?$/.test(file));
    const stray = { ...STRAY_OVERRIDES, ...(isJavaScript && JAVASCRIPT_OVERRIDES) };
    const flags = ts.convertCompilerOptionsFromJson(configs.get(this.config ?? ""), ".").options;
    return Object.assign(Object.defineProperties({}, own), flags, this.strays && stray, {
      noEmit: true,
      emitDeclarationOnly: false,
      generation: this.generation,
      layout,
    });
  }

  rootFiles() {
    const listed = this.parsed?.fileNames ?? [];
    return this.strays
      ? [...listed.filter((file) => file.endsWith(".d.ts")), ...this.strays]
      : listed;
  }

  program() {
    const program = /** @type {import("typescript").Program} */ (this.service.getProgram());
    this.layout = layout;
    this.sources = program.getSourceFiles();
    return program;
  }

  /**
   * Return whether `tsc` would check a file in this project, and not only read it.
   * @param {string} file
   */
  holds(file) {
    const program = /** @type {any} */ (this.program());
    const source = program.getSourceFile(file);
    if (!source || program.isSourceOfProjectReferenceRedirect(file)) return false;
    const isBuilt = [...builtSources].some((folder) => file.startsWith(`${folder}/`));
    return !(isBuilt && program.isSourceFileFromExternalLibrary(source));
  }

  /** Free the types: a changed option makes a new program from the same syntax trees. */
  dropTypes() {
    this.generation += 1;
    this.hasTypes = false;
    this.program();
  }
}

/**
 * Return an up-to-date project, and make room for it.
 * @param {string | undefined} config
 * @param {string[]} [strays]
 */
function open(config, strays) {
  const key = `${Boolean(strays)} ${config}`;
  const project = loaded.get(key) ?? new Project(config, strays);
  loaded.delete(key);
  project.strays = strays;
  project.hasTypes = true;
  const texts = new Set();
  let size = 0;
  project.program();
  for (const [name, other] of [...loaded.set(key, project)].reverse()) {
    for (const source of other.sources) {
      size += texts.has(source) ? 0 : source.text.length;
      texts.add(source);
    }
    if (size > MAX_LOADED_TEXT && other !== project) {
      other.service.dispose();
      loaded.delete(name);
    }
  }
  const typed = [...loaded.values()].filter((other) => other.hasTypes);
  typed.slice(0, -MAX_TYPED_PROJECTS).forEach((other) => other.dropTypes());
  return project;
}

/** @param {string} file */
function configsListing(file) {
  return [...configs.keys()].filter((config) => parseConfig(config)?.fileNames.includes(file));
}

/**
 * Return the project in which to answer a question about a file.
 * @param {string} file
 */
function projectOf(file) {
  const around = [...configs.keys()]
    .filter((config) => file.startsWith(`${path.posix.dirname(config)}/`))
    .filter((config) => parseConfig(config)?.fileNames.length)
    .sort((a, b) => b.split("/").length - a.split("/").length);
  const config = [...configsListing(file), ...around].find((name) => open(name).holds(file));
  if (config) return open(config);
  return open(
    around[0],
    [...documents.keys()].filter((name) => !configsListing(name).length),
  );
}

// Changes

/**
 * Set the text of an open document, or close it.
 * @param {string} file
 * @param {string} [text]
 */
function setDocument(file, text) {
  if (text === undefined) documents.delete(file);
  else documents.set(file, contentOf(text));
  revision += 1;
}

/**
 * Take in a change on disk.
 * @param {string} file
 * @param {boolean} isEdit Whether the file was neither created nor deleted.
 */
function forget(file, isEdit) {
  onDisk.delete(file);
  revision += 1;
  if (!isEdit || file.endsWith(".json")) {
    lookups.forEach((answers) => answers.clear());
    layout += 1;
  }
}

/** @param {Map<string, object>} files */
function setConfigs(files) {
  configs = files;
}

module.exports = { ts, documents, read, open, projectOf, setDocument, forget, setConfigs };
