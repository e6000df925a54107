#include "command.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

namespace graphloop::testing {
namespace {

void require(bool succeeded, const char* action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action);
}

}  // namespace

Workspace::Workspace() {
  std::string pattern = ::testing::TempDir() + "graphloop-XXXXXX";
  require(mkdtemp(pattern.data()) != nullptr, "making a folder");
  folder_ = pattern;
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Workspace::save(const std::string& name, const std::string& bytes) const { std::ofstream(path(name)) << bytes; }

std::string Workspace::load(const std::string& name) const {
  std::ifstream file(path(name));
  return {std::istreambuf_iterator<char>(file), {}};
}

int Workspace::start(const Words& arguments, const std::string& error_path, const Words& launcher) const {
  Words words = arguments;
  words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe").replace_filename("graphloop"));
  words.insert(words.begin(), launcher.begin(), launcher.end());
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  constexpr int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout", flags, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, error_path.c_str(), flags, S_IRUSR | S_IWUSR);
  pid_t process = 0;
  const int error = posix_spawnp(&process, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting " + words[0]);
  return process;
}

Finished Workspace::finish(int process) const {
  int status = 0;
  require(waitpid(process, &status, 0) == process, "waiting for the command");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), load("stdout"), load("stderr")};
}

Finished Workspace::graphloop(const Words& arguments, const Words& launcher) const {
  return finish(start(arguments, "stderr", launcher));
}

Finished Workspace::interrupt_graphloop(const Words& arguments, bool twice) const {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  require(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0, "opening a terminal");
  const int process = start(arguments, ptsname(terminal));

  std::string shown;
  bool signalled = false;
  std::array<char, 256> buffer{};
  // Reading fails once the command has closed its end.
  for (ssize_t count = 0; (count = read(terminal, buffer.data(), buffer.size())) > 0;) {
    shown.append(buffer.data(), static_cast<std::size_t>(count));
    if (signalled || shown.find("%  iteration") == std::string::npos) continue;
    const int far_end = open(ptsname(terminal), O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (twice) {
      require(tcflow(far_end, TCOOFF) == 0 && kill(process, SIGINT) == 0, "interrupting");
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    signalled = kill(process, SIGINT) == 0;
    require(tcflow(far_end, TCOON) == 0 && close(far_end) == 0, "releasing the terminal");
  }
  close(terminal);
  Finished finished = finish(process);
  finished.err = shown;
  return finished;
}

void Workspace::expect_refusal(const Words& arguments, const std::string& words) const {
  SCOPED_TRACE(::testing::PrintToString(arguments));
  const Finished finished = graphloop(arguments);
  EXPECT_EQ(finished.status, 2);
  EXPECT_EQ(finished.out, "");
  EXPECT_THAT(finished.err, ::testing::HasSubstr(words));
}

}  // namespace graphloop::testing
