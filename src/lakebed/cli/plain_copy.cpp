#include "lakebed/cli/plain_copy.hpp"

#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "duckdb/common/file_system.hpp"
#include "duckdb/common/string_util.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::cli {
namespace {

constexpr size_t kCopiedBlockBytes = size_t{1} << 20;

// `convert` gets each block of the file, and at the end an empty one.
ImportFile ConvertedCopy(const ImportJob& job, const ImportFile& file,
                         const std::function<std::string(std::string_view)>& convert) {
  const InterruptScope interrupts(job.session.connection());
  duckdb::ClientContext& context = *job.session.connection().context;
  ScratchFile& copy = job.copies.emplace_back();
  context.RunFunctionInTransaction([&] {
    const auto input = duckdb::FileSystem::GetFileSystem(context).OpenFile(
        file.path, duckdb::FileFlags::FILE_FLAGS_READ | duckdb::FileCompressionType::AUTO_DETECT);
    std::string block(kCopiedBlockBytes, '\0');
    for (size_t size = 1; size > 0;) {
      interrupts.Check();
      size = static_cast<size_t>(input->Read(block.data(), block.size()));
      copy.Append(convert({block.data(), size}));
    }
  });
  return {file.name, copy.path()};
}

class LineCleaner {
 public:
  LineCleaner(std::string_view delimiter, std::string_view escape)
      : delimiter_(delimiter), escape_(escape.empty() ? '"' : escape.front()) {}

  // Gives the rows that the block completes.
  std::string Take(std::string_view block) {
    std::string rows;
    for (const char letter : block) {
      if (letter == '\n' && !is_quoted_) {
        rows += TakeRow() + '\n';
        continue;
      }
      const bool is_escaped = std::exchange(escapes_next_, false);
      const bool follows_quote = std::exchange(has_just_closed_, false);
      if (is_quoted_ && !is_escaped) {
        escapes_next_ = letter == escape_ && letter != '"';
        has_just_closed_ = letter == '"';
        is_quoted_ = !has_just_closed_;
      } else if (letter == '"' && !is_quoted_) {
        is_quoted_ = follows_quote || IsAtStartOfField();
      }
      row_ += letter;
    }
    return block.empty() ? TakeRow() : rows;
  }

 private:
  bool IsAtStartOfField() const {
    const std::string_view before = std::string_view(row_).substr(0, row_.find_last_not_of(' ') + 1);
    return before.empty() || before == "\xEF\xBB\xBF" || before.ends_with(delimiter_) || row_.ends_with(delimiter_);
  }

  std::string TakeRow() {
    has_just_closed_ = false;
    if (row_.ends_with('\r')) row_.pop_back();
    if (row_.find_first_not_of(" \t") == std::string::npos) row_.clear();
    return std::exchange(row_, {});
  }

  std::string_view delimiter_;
  char escape_;
  std::string row_;
  bool is_quoted_ = false;
  bool escapes_next_ = false;
  bool has_just_closed_ = false;
};

}  // namespace

ImportFile DecodedCopy(const ImportJob& job, const ImportFile& file) {
  const std::string& encoding = job.options.encoding;
  // Python's and DuckDB's name, which iconv lacks. Files that go by it come from Windows as often as not.
  iconv_t opened = iconv_open("UTF-8", duckdb::StringUtil::CIEquals(encoding, "latin-1") ? "CP1252" : encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    throw Error(ErrorKind::kInvalidInput, "There is no encoding ", encoding, ". `iconv -l` lists those there are.");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> decoder(opened, iconv_close);
  std::string pending;
  return ConvertedCopy(job, file, [&](std::string_view block) {
    pending += block;
    std::string text(pending.size() * 4 + 16, '\0');
    char* input = pending.data();
    char* output = text.data();
    size_t input_left = pending.size();
    size_t room = text.size();
    // A block may end within a character. The call without input gives what the decoder holds back.
    const bool fails = iconv(decoder.get(), block.empty() ? nullptr : &input, &input_left, &output, &room) == SIZE_MAX;
    if ((fails && errno != EINVAL) || (block.empty() && !pending.empty())) {
      throw Error(ErrorKind::kInvalidInput, file.name, " is not in ", encoding, ". Name its encoding with --encoding.");
    }
    pending.erase(0, pending.size() - input_left);
    text.resize(text.size() - room);
    return text;
  });
}

ImportFile CopyWithPlainLines(const ImportJob& job, const ImportFile& file, std::string_view delimiter) {
  LineCleaner cleaner(delimiter, job.options.escape);
  return ConvertedCopy(job, file, [&](std::string_view block) { return cleaner.Take(block); });
}

}  // namespace lakebed::cli
