#include "scorer_expressions.hpp"

#include "errors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <regex>
#include <stdexcept>

namespace hepboost::rdf {
namespace {

constexpr std::size_t most_characters = 20'000;
constexpr int most_depth = 100;

struct Operator {
    int precedence;
    const char* body; ///< In terms of a and b.
};
constexpr int not_precedence = 3, comparison_precedence = 6, unary_precedence = 10;

const std::map<std::string, Operator>& operators() {
    static const std::map<std::string, Operator> table{
        {"||", {1, "truth(a) || truth(b)"}},
        {"or", {1, "truth(a) || truth(b)"}},
        {"&&", {2, "truth(a) && truth(b)"}},
        {"and", {2, "truth(a) && truth(b)"}},
        {"|", {4, "bits(std::bit_or(), a, b)"}},
        {"&", {5, "bits(std::bit_and(), a, b)"}},
        {"==", {6, "a == b"}},
        {"!=", {6, "a < b || a > b"}},
        {"<", {6, "a < b"}},
        {"<=", {6, "a <= b"}},
        {">", {6, "a > b"}},
        {">=", {6, "a >= b"}},
        {"<<", {7, "std::trunc(a) * std::exp2(b)"}},
        {">>", {7, "std::floor(std::trunc(a) / std::exp2(b))"}},
        {"+", {8, "double(a) + b"}},
        {"-", {8, "double(a) - b"}},
        {"*", {9, "double(a) * b"}},
        {"/", {9, "double(a) / b"}},
        {"%", {9, "std::fmod(a, b)"}},
        {"^", {11, "std::pow(a, b)"}},
        {"**", {11, "std::pow(a, b)"}},
    };
    return table;
}

/// By lower-case name and number of arguments, in terms of a, b, c and d.
const std::map<std::pair<std::string, std::size_t>, std::string>& functions() {
    static const auto table = [] {
        std::map<std::pair<std::string, std::size_t>, std::string> all{
            {{"pi", 0}, "M_PI"},
            {{"abs", 1}, "std::fabs(a)"},
            {{"sq", 1}, "double(a) * a"},
            {{"sign", 1}, "a > 0 ? 1.0 : (a < 0 ? -1.0 : a)"},
            {{"isnan", 1}, "a != a"},
            {{"power", 2}, "std::pow(a, b)"},
            {{"min", 2}, "double(a < b || a != a ? a : b)"},
            {{"max", 2}, "double(a > b || a != a ? a : b)"},
            {{"alt", 2}, "double(a != a ? b : a)"},
            {{"where", 3}, "double(truth(a) ? b : c)"},
            {{"deltaphi", 2}, "delta_phi(a, b)"},
            {{"deltar", 4}, "std::hypot(a - b, delta_phi(c, d))"},
        };
        for (const std::string name :
             {"fabs", "sqrt", "exp",  "log",  "log2", "log10", "log1p", "floor", "ceil",  "sin",  "cos",
              "tan",  "sinh", "cosh", "tanh", "asin", "acos",  "atan",  "asinh", "acosh", "atanh"})
            all[{name, 1}] = "std::" + name + "(a)";
        for (const std::string name : {"pow", "hypot", "atan2", "fmod"})
            all[{name, 2}] = "std::" + name + "(a, b)";
        return all;
    }();
    return table;
}

std::string each(const std::string& body, const std::vector<std::string>& arguments) {
    std::string parameters, values;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        parameters += std::string(k ? ", auto " : "auto ") + "abcd"[k];
        values += ", " + arguments[k];
    }
    return "each([](" + parameters + ") { return " + body + "; }" + values + ")";
}

std::string bare_name(std::string name) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    static const std::regex decoration(R"(^(tmath::|std::|(root::)?vecops::|np\.|numpy\.)|\$$)"), arc("arc");
    return std::regex_replace(std::regex_replace(name, decoration, ""), arc, "a");
}

} // namespace

class Translator::Parser {
public:
    Parser(Translator& translator, const std::string& text) : translator_(translator), text_(text) {
        if (text.size() > most_characters) fail("it is longer than 20,000 characters");
        static const std::regex token(
            R"(`[^`]{1,500}`|0[xX][0-9a-fA-F]{1,16}|(\d{1,99}\.?\d{0,99}|\.\d{1,99})([eE][-+]?\d{1,9})?[fFuUlL]{0,3})"
            R"(|@?[A-Za-z_](\w|\.|::){0,500}\$?|&&|\|\||\*\*|<<|>>|[<>=!]=|\S)");
        tokens_.assign(std::sregex_token_iterator(text.begin(), text.end(), token), {});
        tokens_.emplace_back();
    }

    std::string whole() {
        std::string code = conditional();
        expect("");
        return code;
    }

private:
    [[noreturn]] void fail(const std::string& cause) const {
        throw std::invalid_argument("the feature '" + text_.substr(0, 200) + "' is no column, and as an expression " +
                                    cause + ". The option `columns` maps a feature to another column.");
    }

    bool take(const char* token) {
        const bool is_next = tokens_[next_] == token;
        next_ += is_next;
        return is_next;
    }
    void expect(const char* token) {
        if (!take(token))
            fail(tokens_[next_].empty() ? "it ends early" : "it cannot have '" + tokens_[next_] + "' there");
    }

    std::string conditional() {
        std::string condition = binary(0);
        if (!take("?")) return condition;
        ++depth_;
        const std::string chosen = conditional();
        expect(":");
        const std::string other = conditional();
        --depth_;
        return each(functions().at({"where", 3}), {condition, chosen, other});
    }

    std::string binary(int least) {
        const int outer_depth = depth_;
        deepen();
        std::string code = unary(), compared;
        for (auto found = operators().find(tokens_[next_]);
             found != operators().end() && found->second.precedence >= least;
             found = operators().find(tokens_[next_])) {
            ++next_;
            deepen();
            const auto [precedence, body] = found->second;
            const std::string right = binary(precedence > unary_precedence ? precedence : precedence + 1);
            if (precedence == comparison_precedence && !compared.empty()) // a < b < c is a range, as in hepboost.io.
                code = each(operators().at("&&").body, {code, each(body, {compared, right})});
            else
                code = each(body, {code, right});
            compared = precedence == comparison_precedence && !translator_.tree_formula_ ? right : "";
            if (code.size() > 100 * most_characters) fail("it is too large");
        }
        depth_ = outer_depth;
        return code;
    }

    void deepen() {
        if (++depth_ > most_depth) fail("it is nested more than 100 deep");
    }

    std::string unary() {
        if (take("not")) return each("!truth(a)", {binary(not_precedence)});
        if (take("!")) return each("!truth(a)", {binary(unary_precedence)});
        if (take("~")) return each("complement(a)", {binary(unary_precedence)});
        if (take("-")) return each("-double(a)", {binary(unary_precedence)});
        if (take("+")) return binary(unary_precedence);
        std::string code = primary();
        while (take("[")) {
            deepen();
            const bool from_end = tokens_[next_] == "-" && is_number(tokens_[next_ + 1]) && tokens_[next_ + 2] == "]";
            next_ += from_end;
            code.insert(0, from_end ? "from_end(" : "element(").append(", " + conditional() + ")");
            expect("]");
        }
        return code;
    }

    static bool is_number(const std::string& token) {
        const auto is_digit = [](unsigned char character) { return std::isdigit(character) != 0; };
        return is_digit(token[0]) || (token[0] == '.' && is_digit(token[1]));
    }

    std::string primary() {
        if (take("(")) {
            std::string code = conditional();
            expect(")");
            return code;
        }
        std::string token = tokens_[next_];
        if (token.empty()) fail("it ends early");
        ++next_;
        if (is_number(token)) {
            const double value = std::strtod(token.c_str(), nullptr);
            std::array<char, 32> digits{};
            std::snprintf(digits.data(), digits.size(), "%a", value);
            return std::isinf(value) ? "HUGE_VAL" : digits.data();
        }
        if (token.size() > 2 && token[0] == '`') return column(token.substr(1, token.size() - 2));
        if (token[0] == '@') token.erase(0, 1);
        if (!std::isalpha(static_cast<unsigned char>(token[0])) && token[0] != '_')
            fail("it cannot have '" + token + "' there");
        if (take("(")) return call(token);
        std::string constant = translator_.available_.contains(token) ? "" : bare_name(token);
        if (constant == "true" || constant == "false") return constant;
        return constant == "pi" || constant == "m_pi" ? "M_PI" : column(token);
    }

    /// One element of a list is read without converting the rest.
    std::string column(const std::string& name) {
        const std::string parameter = translator_.column(name);
        return tokens_[next_] == "[" ? parameter : "widen(" + parameter + ")";
    }

    std::string call(const std::string& spelling) {
        std::vector<std::string> arguments;
        while (!take(")")) {
            if (!arguments.empty()) expect(",");
            arguments.push_back(conditional());
        }
        const std::string name = bare_name(spelling), owner = spelling.substr(0, spelling.rfind('.'));
        if (spelling.ends_with(".size") && arguments.empty()) return "length(" + translator_.column(owner) + ")";
        if (arguments.size() == 1) {
            const std::string& list = arguments[0];
            if (spelling.ends_with(".at")) return "element(" + translator_.column(owner) + ", " + list + ")";
            if (name == "sum" || name == "mean" || name == "length") return name + "(" + list + ")";
            if (name == "min" || name == "max")
                return "rdf::" + name + "(" + list + (translator_.tree_formula_ ? ", 0)" : ", absent)");
        }
        const auto found = functions().find({name, arguments.size()});
        if (found == functions().end())
            fail("it calls '" + spelling + "', which is no known function of " + std::to_string(arguments.size()) +
                 " argument(s)");
        return each(found->second, arguments);
    }

    Translator& translator_;
    const std::string& text_;
    std::vector<std::string> tokens_; ///< An empty one marks the end.
    std::size_t next_ = 0;
    int depth_ = 0;
};

std::string Translator::expression(const std::string& text) {
    return available_.contains(text) ? column(text) : Parser(*this, text).whole();
}

std::string Translator::column(const std::string& name) {
    if (!available_.contains(name)) tmva::refuse_unknown("column", name, {available_.begin(), available_.end()});
    const std::size_t index = std::ranges::find(used_, name) - used_.begin();
    if (index == used_.size()) used_.push_back(name);
    return "c" + std::to_string(index);
}

} // namespace hepboost::rdf
