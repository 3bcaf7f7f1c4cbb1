// Starts `ebmc lsp` for .ebm files.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = async () => {
  const command = vscode.workspace.getConfiguration("ebmc").get("path", "ebmc");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ language: "ebm", scheme }));
  client = new LanguageClient("ebmc", "ebmc", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    client = undefined;
    vscode.window.showErrorMessage(`Cannot start "${command} lsp". Install ebmc, or give its path in the setting ebmc.path.`);
  }
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
