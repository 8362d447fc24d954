#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace malrefine::cli;
  auto commands = learning_commands;
  auto& [train, predict, evaluate, audit] = commands;
  train.declare = train_command;
  predict.declare = predict_command;
  evaluate.declare = evaluate_command;
  audit.declare = audit_command;
  return run_program({argv, argv + argc}, commands);
}
