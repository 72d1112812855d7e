// The peers take minutes to install, so linting goes without their types.
declare module "@langchain/core/language_models/chat_models";
declare module "@langchain/core/messages";
declare module "@langchain/core/tools";
declare module "@langchain/langgraph";
declare module "@langchain/langgraph-checkpoint-sqlite";
declare module "deepagents";
declare module "zod";
